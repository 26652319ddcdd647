"""What the verifier knows of backends, in order to start a private prover on one."""

from dataclasses import dataclass, field

BACKEND_USAGE = (
    "aer, exact, fake_DEVICE (such as fake_fez), ibm_DEVICE, ibm (the least busy of the "
    "cheapest), or MODULE:ATTRIBUTE for any Qiskit BackendV2"
)


@dataclass(frozen=True)
class PrivateAddress:
    """The first line of JSON from a private prover, unless that has an `error`.

    Attributes:
        device: The name of a paid MODULE:ATTRIBUTE's backend, which changes if the module does.
    """

    url: str
    token: str = field(repr=False)
    is_paid: bool
    device: str = ""
