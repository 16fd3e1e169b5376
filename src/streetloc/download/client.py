"""Requests that retry, give way to rate limits and take only so much."""

import json
import logging
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from importlib.metadata import version
from threading import Event
from time import monotonic, time
from typing import Any

import httpx

from streetloc.errors import DownloadError, InputError
from streetloc.escaping import safe_line

USER_AGENT = f"streetloc/{version('streetloc')}"
MAX_ANSWER_BYTES = 200_000_000
ATTEMPTS = 6
FIRST_WAIT_S = 1.0
RATE_LIMIT_WAIT_S = 30.0
_MAX_WAIT_S = 600
_MAX_TRANSFER_S = 900
_WORKERS = 4
_BUSY_IN_A_ROW = 10


class BusyError(DownloadError):
    """A failure that may pass. `limit_s` is how long the server wants no requests."""

    def __init__(self, message: str, limit_s: float = 0) -> None:
        super().__init__(message)
        self.limit_s = limit_s


class TooDenseError(DownloadError):
    """The server found a search too heavy, and a smaller one may succeed."""


class RefusedError(DownloadError):
    """The server will not answer this request, however often it is made."""


@dataclass
class _Host:
    """`failures` counts the requests in a row that used up their attempts, and `cause` is the last one's."""

    quiet_until: float = 0.0
    failures: int = 0
    cause: str = ""


def _hide_token(record: logging.LogRecord) -> bool:
    record.msg, record.args = re.sub(r"access_token=[^&\s]+", "access_token=***", record.getMessage()), None
    return True


# It logs each address, and Mapillary's tiles take the token there.
logging.getLogger("httpx").addFilter(_hide_token)


class Client:
    """The connections and the waiting that one download's threads share."""

    def __init__(self) -> None:
        self._http = httpx.Client(
            headers={"User-Agent": USER_AGENT}, timeout=httpx.Timeout(120, connect=15), follow_redirects=True
        )
        self._closed = Event()
        self._hosts: dict[str, _Host] = defaultdict(_Host)
        self._pool = ThreadPoolExecutor(_WORKERS)

    def close(self) -> None:
        """Abandon what is queued or waiting, and close the connections."""
        self._closed.set()
        self._pool.shutdown(cancel_futures=True)
        self._http.close()

    def get(self, url: str, params: Mapping[str, Any] | None = None, token: str | None = None) -> bytes:
        """Return the body at `url`. `token` goes to that host alone, as httpx drops it on a redirect away."""
        return self.retry(url, lambda: self.get_once(url, params, token))

    def get_json(self, url: str, params: Mapping[str, Any] | None = None, token: str | None = None) -> Any:
        """Return the parsed JSON at `url`."""
        try:
            return json.loads(self.get(url, params, token))
        except ValueError, RecursionError:
            raise DownloadError(f"{host_of(url)} did not answer with JSON; check its address") from None

    def retry[R](self, url: str, action: Callable[[], R]) -> R:
        """Run `action`, again after ever longer waits while it raises `BusyError`, unless `url`'s host is down."""
        host, wait_s, attempt = self._hosts[host_of(url)], 0.0, 0
        while True:
            quiet_s = host.quiet_until - monotonic()
            if quiet_s > _MAX_WAIT_S:
                raise BusyError(f"{host_of(url)} asked for a pause of {quiet_s / 60:.0f} minutes")
            if self.is_down(url):
                raise BusyError(host.cause)
            self.pause(max(wait_s, quiet_s))
            try:
                result = action()
            except BusyError as error:
                # A rate limit holds for every thread, not only for the one that met it.
                host.quiet_until = max(host.quiet_until, monotonic() + error.limit_s)
                attempt += 1
                if attempt == ATTEMPTS:
                    host.cause, host.failures = str(error), host.failures + 1
                    raise
                wait_s = FIRST_WAIT_S * 2 ** (attempt - 1) * random.uniform(1, 1.25)
            else:
                host.failures = 0
                return result

    def is_down(self, url: str) -> bool:
        """Say whether an address's host has failed so often in a row that it is asked no more."""
        return self._hosts[host_of(url)].failures >= _BUSY_IN_A_ROW

    def pause(self, seconds: float) -> None:
        """Wait, unless the client closes first."""
        if self._closed.wait(seconds):
            raise DownloadError("the download was stopped")

    def each[T, R](self, job: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R | DownloadError]]:
        """Yield each item with its result or failure, in order."""
        pending: list[tuple[T, Future[R]]] = []
        queue = iter(items)
        while True:
            room = range(_WORKERS * 8 - len(pending))
            pending += [(item, self._pool.submit(job, item)) for _, item in zip(room, queue, strict=False)]
            if not pending:
                return
            item, future = pending.pop(0)
            try:
                outcome: R | DownloadError = future.result()
            except DownloadError as error:
                outcome = error
            yield item, outcome

    def get_once(self, url: str, params: Mapping[str, Any] | None = None, token: str | None = None) -> bytes:
        """Do as `get` does, in one attempt."""
        body, deadline = bytearray(), monotonic() + _MAX_TRANSFER_S
        headers = {"Authorization": f"OAuth {token}"} if token else {}
        try:
            with self._http.stream("GET", url, params=params, headers=headers) as response:
                for chunk in response.iter_bytes():
                    self.pause(0)
                    body += chunk
                    if len(body) > MAX_ANSWER_BYTES or monotonic() > deadline:
                        limits = f"{MAX_ANSWER_BYTES // 10**6} MB or {_MAX_TRANSFER_S // 60} minutes"
                        raise DownloadError(f"an answer from {host_of(url)} is over the limit of {limits}")
        except httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.TooManyRedirects, ValueError:
            raise DownloadError(f"{safe_line(url[:80])} leads to no web address") from None
        except httpx.RequestError as error:
            raise BusyError(f"cannot reach {host_of(url)}: {safe_line(error) or 'timed out'}") from None
        if not response.is_success:
            text = body.decode(errors="replace")
            raise refusal(
                url, response.status_code, response.headers, text.replace(token, "***") if token else text
            )
        return bytes(body)


def refusal(url: str, status: int, headers: Mapping[str, str], text: str) -> DownloadError:
    """Turn an HTTP error into the failure that says what to do next."""
    reason = re.search(r'"message"\s*:\s*"((?:[^"\\]|\\.){1,200})', text)
    message = f"{host_of(url)} answered HTTP {status}" + (f": {safe_line(reason[1])}" if reason else "")
    if "reduce the amount of data" in text:
        return TooDenseError(message)
    asked = headers.get("Retry-After", "").strip()
    # Mapillary reports its rate limit in the body, under statuses that otherwise mean a refusal for good.
    if (
        status == httpx.codes.TOO_MANY_REQUESTS
        or "request limit reached" in text
        or (asked and status >= 500)
    ):
        date = parsedate_tz(asked)
        wait_s = (
            float(asked) if asked.isdecimal() else mktime_tz(date) - time() if date else RATE_LIMIT_WAIT_S
        )
        return BusyError(message, wait_s)
    return (
        BusyError(message)
        if status >= 500 or status == httpx.codes.REQUEST_TIMEOUT
        else RefusedError(message)
    )


def host_of(url: str) -> str:
    """Name a server without the rest of its address, which may hold a password or a signature."""
    try:
        return httpx.URL(url).netloc.decode()
    except httpx.InvalidURL, ValueError:
        return ""


def check_url(url: str) -> str:
    """Return a service's address without its last slash, or raise `InputError`."""
    try:
        parts = httpx.URL(url)
    except httpx.InvalidURL:
        parts = httpx.URL()
    if parts.scheme not in {"http", "https"} or not parts.host:
        raise InputError(f"{safe_line(url)} is not an http:// or https:// address")
    return url.rstrip("/")
