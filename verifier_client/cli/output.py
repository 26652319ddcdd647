"""What a command hands back."""

from dataclasses import dataclass
from typing import Any

EXIT_DONE, EXIT_REJECTED, EXIT_BAD_INPUT, EXIT_NO_VERDICT = range(4)


@dataclass(frozen=True)
class Output:
    """One result, as `text` for people and as `data` for `--json`."""

    text: str
    data: dict[str, Any]
    status: int = EXIT_DONE
