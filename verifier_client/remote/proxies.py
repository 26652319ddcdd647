"""The proxy that the environment names for a host. httpx itself rejects some usual settings."""

import ipaddress
from contextlib import suppress
from urllib.request import getproxies

import httpx

from shared.errors import InputError


def proxy_for(url: httpx.URL) -> httpx.Proxy | None:
    proxies = getproxies()
    exceptions = proxies.get("no", "").replace(",", " ").lower().split()
    address = proxies.get(url.scheme) or proxies.get("all")
    if not address or any(_matches(url, each) for each in exceptions):
        return None
    try:
        return httpx.Proxy(address if "://" in address else f"http://{address}")
    except (ValueError, httpx.InvalidURL):  # The message would quote a password.
        raise InputError(
            "HTTPS_PROXY or ALL_PROXY is not an http://, https:// or socks5:// address: "
            f"correct it, or add {url.host} to NO_PROXY"
        ) from None


def _matches(url: httpx.URL, pattern: str) -> bool:
    """A pattern is *, a range of addresses, or a domain or address with an optional port."""
    pattern = pattern.removeprefix(f"{url.scheme}://")
    if pattern.count(":") == 1 or "]:" in pattern:
        pattern, _, port = pattern.rpartition(":")
        if port != str(url.port or 443):
            return False
    pattern = pattern.replace("[", "").replace("]", "")
    with suppress(ValueError):
        return ipaddress.ip_address(url.host) in ipaddress.ip_network(pattern, strict=False)
    domain = pattern.lstrip("*.")
    return pattern == "*" or url.host == domain or url.host.endswith(f".{domain}")
