import csv
import shutil
import ssl
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import av
import httpx
import pytest
from PIL import Image

import streetloc


@contextmanager
def _serving(locator, **options):
    server = streetloc.Server(locator, port=0, **options)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        with httpx.Client(base_url=server.url, timeout=60, trust_env=False) as client:
            yield client
    finally:
        server.stop()
        thread.join()


@pytest.fixture(scope="session")
def client(locator):
    """A client of the town's server."""
    with _serving(locator) as client:
        yield client


@pytest.fixture
def serve():
    """Start another server on loopback, and return its client."""
    with ExitStack() as stack:
        yield lambda locator, **options: stack.enter_context(_serving(locator, **options))


@pytest.fixture(scope="session")
def photo(town_photos):
    return {"photo": (town_photos[0].name, town_photos[0].read_bytes())}


@pytest.fixture(scope="session")
def marked(town_photos, tmp_path_factory):
    """An index of one flat photo, without roads, whose name and credit are markup."""
    folder = tmp_path_factory.mktemp("marked")
    source = folder / "<img src=x onerror=window.ran=1>.jpg"
    credit = "=1+1</small><script>window.ran=1</script><u>Ann & Bo</u>"
    shutil.copy(town_photos[0], source)
    with (folder / "table.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["path", "lat", "lon", "credit"], [source.name, 41, -35, credit]])
    streetloc.build(folder / "index", folder / "table.csv")
    return SimpleNamespace(locator=streetloc.Locator(folder / "index"), source=source, credit=credit)


@pytest.fixture(scope="session")
def video(town_photos, tmp_path_factory):
    """Three seconds of a walk along South Street."""
    path = tmp_path_factory.mktemp("video") / "walk.mp4"
    with av.open(path, "w") as file:
        stream = file.add_stream("mpeg4", 1, width=640, height=480, bit_rate=4_000_000)
        for frame in [*(av.VideoFrame.from_image(Image.open(photo)) for photo in town_photos[:3]), None]:
            file.mux(stream.encode(frame))
    return path


class _Relay(BaseHTTPRequestHandler):
    def relay(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.asked.append(self.path)
        if proxy.down:
            return
        answer = proxy.upstream.request(self.command, self.path, content=body, headers=self.headers.items())
        answer = proxy.alter(answer) or answer
        with suppress(OSError):  # The browser may have given up.
            self.send_response_only(answer.status_code)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.content)

    do_GET = do_POST = relay  # noqa: N815


@pytest.fixture
def proxy():
    """Put a reverse proxy on loopback before a server. It passes `Host` on.

    While it is `down`, it drops connections. `alter` may hold an answer back, or return another.
    """

    def start(upstream, certificate=None):
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), _Relay))
        if certificate:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            certificate.configure_cert(context)
            server.socket = context.wrap_socket(
                server.socket, server_side=True, do_handshake_on_connect=False
            )
        server.base_url = httpx.URL(f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}")
        server.upstream, server.asked, server.down, server.alter = upstream, [], False, lambda _: None
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield start
