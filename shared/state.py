"""Where a user's unfinished and paid work is kept between commands."""

import os
from pathlib import Path


def state_folder(*parts: str) -> Path:
    """Return a folder under $XDG_STATE_HOME/qverify, which only this user can enter."""
    home = Path(os.environ.get("XDG_STATE_HOME", ""))
    root = (home if home.is_absolute() else Path.home() / ".local" / "state") / "qverify"
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = root.joinpath(*parts)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
