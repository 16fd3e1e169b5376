"""Requests that retry, give way to rate limits and take only so much."""

import json
import random
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from email.utils import mktime_tz, parsedate_tz
from importlib.metadata import version
from threading import Event
from time import monotonic, time
from typing import Any, TypeVar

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

T = TypeVar("T")
R = TypeVar("R")


class BusyError(DownloadError):
    """A failure that may pass. `limit_s` is how long the server wants no requests."""

    def __init__(self, message: str, limit_s: float = 0) -> None:
        super().__init__(message)
        self.limit_s = limit_s


class TooDenseError(DownloadError):
    """The server found a search too heavy, and a smaller one may succeed."""


class Client:
    """The connections and the waiting that one download's threads share."""

    def __init__(self) -> None:
        self._http = httpx.Client(
            headers={"User-Agent": USER_AGENT}, timeout=httpx.Timeout(120, connect=15), follow_redirects=True
        )
        self._closed = Event()
        self._quiet_until = 0.0
        self._pool = ThreadPoolExecutor(_WORKERS)

    def close(self) -> None:
        """Abandon what is queued or waiting, and close the connections."""
        self._closed.set()
        self._pool.shutdown(cancel_futures=True)
        self._http.close()

    def get(self, url: str, params: Mapping[str, Any] | None = None, token: str | None = None) -> bytes:
        """Return the body at `url`. `token` goes to that host alone, as httpx drops it on a redirect away."""
        return self.retry(lambda: self._get_once(url, params, token))

    def get_json(self, url: str, params: Mapping[str, Any] | None = None, token: str | None = None) -> Any:
        """Return the parsed JSON at `url`."""
        try:
            return json.loads(self.get(url, params, token))
        except (ValueError, RecursionError):
            raise DownloadError(f"{host_of(url)} did not answer with JSON; check its address") from None

    def retry(self, action: Callable[[], R]) -> R:
        """Run `action`, again after ever longer waits while it raises `BusyError`."""
        wait_s, attempt = 0.0, 0
        while True:
            quiet_s = self._quiet_until - monotonic()
            if quiet_s > _MAX_WAIT_S:
                raise BusyError(f"the service asked for a pause of {quiet_s / 60:.0f} minutes")
            self.pause(max(wait_s, quiet_s))
            try:
                return action()
            except BusyError as error:
                # A rate limit holds for every thread, not only for the one that met it.
                self._quiet_until = max(self._quiet_until, monotonic() + error.limit_s)
                attempt += 1
                if attempt == ATTEMPTS:
                    raise
                wait_s = FIRST_WAIT_S * 2 ** (attempt - 1) * random.uniform(1, 1.25)

    def pause(self, seconds: float) -> None:
        """Wait, unless the client closes first."""
        if self._closed.wait(seconds):
            raise DownloadError("the download was stopped")

    def each(self, job: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R | DownloadError]]:
        """Yield each item with its result or failure, in order. Raise when the service seems to be down."""
        pending: list[tuple[T, Future[R]]] = []
        queue, busy = iter(items), 0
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
            busy = busy + 1 if isinstance(outcome, BusyError) else 0
            if busy == _BUSY_IN_A_ROW:
                raise DownloadError(f"{outcome}; run the same command later to resume")
            yield item, outcome

    def _get_once(self, url: str, params: Mapping[str, Any] | None, token: str | None) -> bytes:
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
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.TooManyRedirects, ValueError):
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
        else DownloadError(message)
    )


def host_of(url: str) -> str:
    """Name a server without the rest of its address, which may hold a password or a signature."""
    return httpx.URL(url).netloc.decode()


def check_url(url: str) -> str:
    """Return a service's address without its last slash, or raise `InputError`."""
    try:
        parts = httpx.URL(url)
    except httpx.InvalidURL:
        parts = httpx.URL()
    if parts.scheme not in {"http", "https"} or not parts.host:
        raise InputError(f"{safe_line(url)} is not an http:// or https:// address")
    return url.rstrip("/")
