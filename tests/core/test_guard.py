"""The guard that keeps every test on loopback."""

import sys

import pytest


@pytest.mark.parametrize(
    "event",
    [
        ("socket.getaddrinfo", "example.invalid", 443, 0, 0, 0),
        ("socket.connect", None, ("192.0.2.1", 443)),
    ],
)
def test_the_guard_stops_what_the_client_could_swallow(event):
    with pytest.raises(BaseException, match="beyond loopback") as caught:
        sys.audit(*event)  # Only the event is raised: nothing is looked up or sent.
    assert not isinstance(caught.value, Exception)
