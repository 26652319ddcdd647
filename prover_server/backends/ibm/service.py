"""IBM's client, logged in once for all threads.

Its exceptions can quote the account, so they are replaced by this package's own.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from qiskit_ibm_runtime import QiskitRuntimeService
from qiskit_ibm_runtime.accounts import AccountManager, AccountNotFoundError
from qiskit_ibm_runtime.api.utils import default_runtime_url_resolver
from qiskit_ibm_runtime.exceptions import IBMInputValueError
from requests import RequestException, Response

from prover_server.backends.base import BackendError, BackendUnavailableError
from prover_server.backends.ibm.transport import Transport, causes, is_watching, watching
from shared.errors import QverifyError

_NEEDS_INSTANCE = "set QISKIT_IBM_INSTANCE, or the saved account's instance, to an instance's CRN"
_MAX_QUOTE = 400  # Characters of IBM's text to pass on: a few lines.
# Log in again this often, since the client caches each device's configuration for life.
_SERVICE_LIFE_SECONDS = 3600

_logging_in = threading.Lock()
# The client logs the account when a call fails, so drop its log records during our calls.
logging.getLogger(QiskitRuntimeService.__module__).addFilter(lambda _: not is_watching())


class Service(QiskitRuntimeService):  # type: ignore[misc]
    """Logs in with the client's own environment variables, or else its saved account."""

    def __init__(self, read_timeout: float) -> None:
        self._transport = Transport(read_timeout)
        try:
            if (instance := AccountManager.get().instance) in (None, "", "auto"):
                raise BackendError(
                    f"the prover will not guess which IBM instance to bill: {_NEEDS_INSTANCE}"
                )
            super().__init__(url_resolver=_resolve_url)
        except AccountNotFoundError:
            raise BackendError(
                "the prover has no IBM account: set QISKIT_IBM_TOKEN and QISKIT_IBM_INSTANCE"
            ) from None
        except IBMInputValueError:
            raise BackendError(f"the IBM account has no such instance: {_NEEDS_INSTANCE}") from None
        if [each["name"] for each in self.instances()].count(instance) > 1:
            raise BackendError(f"several IBM instances have that name: {_NEEDS_INSTANCE}")

    def quote(self, text: str) -> str:
        """Remove the API key and instance from IBM's text, so that a job's owner may see it."""
        account = self.active_account()
        text = text.replace(account["token"], "…").replace(account["instance"], "…")
        return " ".join(text.split())[:_MAX_QUOTE]

    def reason(self, refusal: Response) -> str:
        """Return the status, and the code, message and link of each error that IBM lists."""
        status = f"HTTP {refusal.status_code}"
        try:
            errors = [
                " ".join(
                    str(each[part])
                    for part in ("code", "message", "solution", "more_info")
                    if part in each
                )
                for each in refusal.json()["errors"]
            ]
        except (ValueError, KeyError, TypeError):
            return status
        return self.quote(f"{status}: {'; '.join(errors)}")

    def _discover_backends_from_instance(self, instance: str) -> Any:
        """Install our transport. The client has no option for that, but calls this first."""
        session = self._active_api_client._session
        if session.adapters["https://"] is not self._transport:
            for scheme in ("http://", "https://"):
                session.mount(scheme, self._transport)
        return super()._discover_backends_from_instance(instance)


@contextmanager
def logged_in(action: str, read_timeout: float) -> Iterator[Service]:
    """Yield the shared service, and turn the client's many exceptions into this package's."""
    service = None
    try:
        with watching():
            with _logging_in:
                service = _service(read_timeout, int(time.monotonic() / _SERVICE_LIFE_SECONDS))
            yield service
    except QverifyError:
        raise
    except Exception as error:
        if any(map(_refuses_credentials, causes(error))):
            log_out()
            raise BackendError(f"IBM refused the prover's credentials while {action}") from None
        refusal = refusal_in(error)
        cause = type(list(causes(error))[-1]).__name__
        if service is not None and refusal is not None:
            cause = service.reason(refusal)
        raise BackendUnavailableError(
            f"IBM gave no usable answer while {action} ({cause})"
        ) from None


def log_out() -> None:
    _service.cache_clear()


def refusal_in(error: BaseException) -> Response | None:
    responses = (getattr(each, "response", None) for each in causes(error))
    return next((each for each in responses if isinstance(each, Response)), None)


def is_not_found(error: BaseException) -> bool:
    refusal = refusal_in(error)
    return refusal is not None and refusal.status_code == HTTPStatus.NOT_FOUND


def is_outage(error: BaseException) -> bool:
    """Say whether a request failed, for another reason than that there is no such thing."""
    failed = any(isinstance(each, RequestException) for each in causes(error))
    return failed and not is_not_found(error)


@lru_cache(maxsize=1)
def _service(read_timeout: float, _period: int) -> Service:
    return Service(read_timeout)


def _resolve_url(url: str, *details: Any) -> str:
    """Take a URL with a port as it is; the client would drop the port and rewrite the host."""
    return url if urlsplit(url).port else str(default_runtime_url_resolver(url, *details))


def _refuses_credentials(error: BaseException) -> bool:
    login = getattr(error, "http_response", None)
    if login is not None:  # The login service answers 400 to an unknown key.
        return login.status_code in (400, 401, 403)
    return getattr(getattr(error, "response", None), "status_code", None) in (401, 403)
