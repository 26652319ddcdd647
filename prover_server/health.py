"""`qprover health`: asks the server on this machine whether it is ready."""

import http.client
import ssl
from contextlib import closing
from urllib.parse import urlsplit

from prover_server.settings import Settings
from shared.errors import QverifyError

_SECONDS = 5  # A server that takes longer to answer is not ready.
_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def require_ready(settings: Settings) -> None:
    """Prefer `url_file` to the settings: the server may have been started with other flags."""
    host, port, is_tls = settings.host, settings.port, settings.tls_cert is not None
    if settings.url_file and settings.url_file.is_file():
        url = urlsplit(settings.url_file.read_text().strip())
        host, port, is_tls = url.hostname or host, url.port or port, url.scheme == "https"
    host = _LOOPBACK.get(host, host)
    connection = http.client.HTTPConnection(host, port, timeout=_SECONDS)
    if is_tls:
        # The certificate is for the server's public name, and nothing secret is sent.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = http.client.HTTPSConnection(host, port, timeout=_SECONDS, context=context)
    try:
        with closing(connection):
            connection.request("GET", "/readyz")
            answer = connection.getresponse()
            body = answer.read(1000).decode(errors="replace")
    except (OSError, http.client.HTTPException) as error:
        raise QverifyError(f"no answer on port {port} of {host}: {error}") from None
    if answer.status != 200:
        raise QverifyError(f"not ready: {body}")
