import re
import signal
import socket
import subprocess
import sys

import httpx


def test_the_server_prints_its_address_and_stops_quietly(town_index):
    command = [sys.executable, "-m", "streetloc", "serve", town_index, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            assert httpx.get(f"{url}/api/health", timeout=60, trust_env=False).json()["status"] == "ok"
        finally:
            server.send_signal(signal.SIGINT)
        assert server.communicate(timeout=60) == ("", "")


def test_a_port_in_use_is_a_one_line_error(run, town_index):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("serve", town_index, "--port", taken.getsockname()[1])
    assert result.returncode == 1
    assert re.fullmatch(r"error: cannot listen on 127\.0\.0\.1 port \d+: .*in use.*\n", result.stderr)
