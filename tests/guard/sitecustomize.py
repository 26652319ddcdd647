"""Stops any look-up or connection beyond loopback. PYTHONPATH carries it into child processes."""

import ipaddress
import sys


class ForbiddenConnection(BaseException):
    """Not an `Exception`, which the IBM client would swallow."""


def is_loopback(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return host in (None, "", "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def guard(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if not is_loopback(host):
        raise ForbiddenConnection(f"{event} to {host!r} is beyond loopback")


sys.addaudithook(guard)
