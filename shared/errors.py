"""The failures that a caller can tell apart."""

NEEDS_PROVER_EXTRA = """needs the extra 'prover': run pip install ".[prover]" in qverify's folder"""


class QverifyError(Exception):
    """A failure whose message is written for the user."""


class InputError(QverifyError, ValueError):
    """The user's own input is wrong, too small or past a limit."""


class NoVerdictError(QverifyError):
    """The work could not finish: the prover is unreachable, its job failed or time ran out."""


class MalformedReplyError(QverifyError):
    """The prover's answer breaks the protocol, which counts as a rejection."""

    def __str__(self) -> str:
        return f"the prover's reply is malformed: {super().__str__()}"
