import io
import sys
import threading

import pytest

from shared import progress


class Screen(io.StringIO):
    def __init__(self, *, is_terminal):
        super().__init__()
        self.isatty = lambda: is_terminal
        self.was_written = threading.Event()

    def write(self, text):
        self.was_written.set()
        return super().write(text)


@pytest.fixture(autouse=True)
def no_delay(monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)


def test_a_terminal_shows_the_outer_work_and_is_cleared_even_after_an_error(monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := Screen(is_terminal=True))
    with pytest.raises(KeyError), progress.working("outer"), progress.working("inner"):
        raise KeyError(screen.was_written.wait(60))
    *_, shown, blank, rest = screen.getvalue().split("\r")
    assert shown.startswith("outer: ")
    assert "inner" not in screen.getvalue()
    assert (blank.strip(), rest) == ("", "")


def test_a_count_shows_before_its_first_step_ends(monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := Screen(is_terminal=True))
    with progress.counting("run"), progress.working("inner"):
        assert screen.was_written.wait(60)
    assert "0run" in screen.getvalue()
    assert "inner" not in screen.getvalue()


def test_a_pipe_gets_no_progress(monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := Screen(is_terminal=False))
    before = set(threading.enumerate())
    with progress.working("work"):
        assert set(threading.enumerate()) <= before
    assert not screen.getvalue()
