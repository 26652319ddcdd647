"""IBM's client, changed so that it never repeats a request, hangs or picks an instance itself.

The client has no settings for this, so some of its private names are used here, and only here.
Its exceptions can quote the account, so none is passed on.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from qiskit_ibm_runtime import QiskitRuntimeService
from qiskit_ibm_runtime.accounts import AccountManager, AccountNotFoundError
from qiskit_ibm_runtime.api.utils import default_runtime_url_resolver
from qiskit_ibm_runtime.exceptions import IBMInputValueError
from requests import PreparedRequest, RequestException, Response
from requests.adapters import HTTPAdapter
from urllib3.exceptions import ConnectTimeoutError

from prover_server.backends.base import BackendError, BackendUnavailableError
from shared.errors import QverifyError

_CONNECT_TIMEOUT = 5.0
_NEEDS_INSTANCE = "set QISKIT_IBM_INSTANCE, or the saved account's instance, to an instance's CRN"


class _Transport(HTTPAdapter):
    """Sends each request once, with a time-out, and remembers what became of the last POST."""

    def __init__(self, read_timeout: float) -> None:
        super().__init__(max_retries=0)
        self.read_timeout = read_timeout
        self.before_post: Callable[[], None] = lambda: None
        self.posted = False
        self.post_status: int | None = None

    def send(self, request: PreparedRequest, *args: Any, **options: Any) -> Response:
        options["timeout"] = (_CONNECT_TIMEOUT, self.read_timeout)
        if request.method != "POST":
            return super().send(request, *args, **options)
        self.before_post()
        self.posted = True
        try:
            response = super().send(request, *args, **options)
        except RequestException as error:
            # This includes a refused connection: nothing was sent.
            self.posted = not any(isinstance(each, ConnectTimeoutError) for each in _causes(error))
            raise
        self.post_status = response.status_code
        return response


class Service(QiskitRuntimeService):  # type: ignore[misc]
    """Logs in with the client's own environment variables, or else its saved account."""

    def __init__(self, read_timeout: float) -> None:
        self.transport = _Transport(read_timeout)
        try:
            if AccountManager.get().instance in (None, "", "auto"):
                raise BackendError(f"the prover does not choose who pays: {_NEEDS_INSTANCE}")
            super().__init__(url_resolver=_resolve_url)
        except AccountNotFoundError:
            raise BackendError(
                "the prover has no IBM account: set QISKIT_IBM_TOKEN and QISKIT_IBM_INSTANCE"
            ) from None
        except IBMInputValueError:
            raise BackendError(f"the IBM account has no such instance: {_NEEDS_INSTANCE}") from None

    @property
    def api(self) -> Any:
        """The REST client. Unlike a job object, it polls with a single request."""
        return self._active_api_client

    def redact(self, text: str) -> str:
        return text.replace(self._account.token, "…").replace(self._account.instance, "…")

    def _discover_backends_from_instance(self, instance: str) -> list[tuple[str, bool]]:
        """The constructor's first request. The client would report a failure as no devices."""
        if self._saved_instances:
            raise BackendError(f"several IBM instances have that name: {_NEEDS_INSTANCE}")
        for scheme in ("http://", "https://"):
            self.api._session.mount(scheme, self.transport)
        devices = self._backends_info_per_instance[instance] = self.api.list_backends(True)
        return [(device["name"], device.get("class") == "mock") for device in devices]


def _resolve_url(url: str, *details: Any) -> str:
    """Take a URL with a port as it is; the client would drop the port and rewrite the host."""
    return url if urlsplit(url).port else str(default_runtime_url_resolver(url, *details))


@contextmanager
def plain_errors(action: str) -> Iterator[None]:
    """Turn the client's many exceptions into this package's."""
    try:
        yield
    except QverifyError:
        raise
    except Exception as error:
        causes = list(_causes(error))
        if any(map(_is_refusal, causes)):
            raise BackendError(f"IBM refused the prover's credentials while {action}") from None
        cause = type(causes[-1]).__name__
        raise BackendUnavailableError(
            f"IBM gave no usable answer while {action} ({cause})"
        ) from None


def _is_refusal(error: BaseException) -> bool:
    login = getattr(error, "http_response", None)
    if login is not None:  # The login service answers 400 to an unknown key.
        return login.status_code in (400, 401, 403)
    return getattr(getattr(error, "response", None), "status_code", None) in (401, 403)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
