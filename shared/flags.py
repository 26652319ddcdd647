"""Messages name Python's arguments in backticks, and a command shows its own flags instead.

`epsilon` is then --epsilon, `epsilon=0.1` is --epsilon 0.1, and `fresh=True` is --fresh.
"""

import re
from argparse import ArgumentParser
from collections.abc import Mapping
from contextvars import ContextVar

_FLAGS: ContextVar[Mapping[str, str] | None] = ContextVar("flags", default=None)
_ARGUMENT = re.compile(r"`(?P<name>[a-z_]+(?:\(\))?)(?:=(?P<quote>'?)(?P<value>[\w.+-]+)\2)?`")


def use_flags(parser: ArgumentParser, renamed: Mapping[str, str] | None = None) -> None:
    """From now on in this context, spell arguments as the flags of the same name, or `renamed`."""
    names = re.findall(r"--([a-z][\w-]*)", parser.format_usage())
    _FLAGS.set({name.replace("-", "_"): f"--{name}" for name in names} | dict(renamed or {}))


def with_flags(message: str) -> str:
    """Return the message as the running command shows it. Outside a command, it is unchanged."""
    flags = _FLAGS.get() or {}

    def spell(argument: re.Match[str]) -> str:
        if (flag := flags.get(argument["name"])) is None:
            return argument[0]
        return flag if argument["value"] in (None, "True") else f"{flag} {argument['value']}"

    return _ARGUMENT.sub(spell, message)
