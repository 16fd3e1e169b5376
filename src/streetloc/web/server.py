"""Listening on an address."""

import ipaddress
import re
import socket

import uvicorn

from streetloc.errors import InputError
from streetloc.pipeline.locator import Locator
from streetloc.web.app import create_app
from streetloc.web.basemap import Basemap
from streetloc.web.limits import MIN_TOKEN_LENGTH

_GRACE_S = 10


class Server:
    """The page and the API for one index. Port 0 takes a free one, and `url` says which."""

    def __init__(
        self,
        locator: Locator,
        *,
        host: str = "127.0.0.1",
        port: int = 8000,
        token: str | None = None,
        basemap: Basemap | None = None,
    ) -> None:
        if token is not None and not re.fullmatch(rf"[!-~]{{{MIN_TOKEN_LENGTH},}}", token):
            raise InputError(f"a token needs {MIN_TOKEN_LENGTH} or more ASCII characters, and no spaces")
        self._socket = _listen(host, port, loopback_only=token is None)
        address, port = self._socket.getsockname()[:2]
        self.url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        config = uvicorn.Config(
            create_app(locator, token, basemap or Basemap()),
            log_level="warning",
            access_log=False,  # A request's address can hold a place.
            ws="none",
            timeout_graceful_shutdown=_GRACE_S,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Answer requests until interrupted or stopped."""
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        """Make `run` return, from another thread, once the requests under way are answered."""
        self._server.should_exit = True


def _listen(host: str, port: int, *, loopback_only: bool) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if loopback_only and not ipaddress.ip_address(address[0]).is_loopback:
            raise InputError(f"other machines can reach {host}, so it needs a token; set STREETLOC_TOKEN")
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot listen on {host} port {port}: {error}") from None
    # Connections inherit this. Without it, each body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
