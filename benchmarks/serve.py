"""Measure a server that this script starts on loopback.

python benchmarks/serve.py overhead INDEX PHOTOS [--rounds N]
python benchmarks/serve.py load INDEX PHOTOS [--clients N] [--seconds S]
python benchmarks/serve.py map INDEX [--places N]
"""

import argparse
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import httpx
import numpy as np
import psutil
from playwright.sync_api import sync_playwright

import streetloc

WARM_UP = 10
MOVES = """async () => {
    const { map } = await import("/map.js");
    const frame = () => new Promise(requestAnimationFrame);
    const times = { pan: [], zoom: [] };
    for (let zoom = 10; zoom <= 18; zoom++) {
        for (let step = 0; step < 30; step++) {
            await frame();
            const started = performance.now();
            if (step) map.panBy([step < 15 ? 30 : -30, 10], { animate: false });
            else map.setZoom(zoom, { animate: false });
            times[step ? "pan" : "zoom"].push(performance.now() - started);
        }
    }
    return times;
}"""


def post(client: httpx.Client, photo: Path) -> httpx.Response:
    """Read and send a photo."""
    return client.post("/api/locate", files={"photo": (str(photo), photo.read_bytes())})


def overhead(client: httpx.Client, index: Path, photos: list[Path], rounds: int) -> None:
    """Time each photo in this process and over HTTP, taking turns to go first."""
    locator = streetloc.Locator(index)
    sides = (lambda photo: locator.locate(photo).to_dict(), lambda photo: post(client, photo).json())
    times, same = np.zeros((WARM_UP + rounds, 2)), 0
    for number, photo in enumerate(islice(cycle(photos), len(times))):
        answers = []
        for side in (number % 2, 1 - number % 2):
            started = time.perf_counter()
            answers.append(sides[side](photo))
            times[number, side] = 1000 * (time.perf_counter() - started)
        same += number >= WARM_UP and answers[0] == answers[1]
    direct, http = np.median(times[WARM_UP:], axis=0)
    print(f"median of {rounds}: locate {direct:.1f} ms, over HTTP {http:.1f} ms: {http / direct - 1:+.1%}")
    print(f"{same} of {rounds} answers are identical")


def load(
    client: httpx.Client, server: psutil.Process, photos: list[Path], clients: int, seconds: int
) -> None:
    """Keep clients asking. A dropped connection or a timeout ends the run with its error."""
    deadline, memory = time.monotonic() + seconds, []

    def ask(first: int) -> list[httpx.Response]:
        answers, queue = [], islice(cycle(photos), first, None)
        while time.monotonic() < deadline:
            answers.append(post(client, next(queue)))
            time.sleep(float(answers[-1].headers.get("Retry-After", 0)))
        return answers

    with ThreadPoolExecutor(clients) as pool:
        running = pool.map(ask, range(clients))
        for _ in range(10):
            time.sleep(seconds / 10)
            memory.append(round(server.memory_info().rss / 1e6))
        answers = [answer for answers in running for answer in answers]
    waits = [answer.elapsed.total_seconds() for answer in answers if answer.is_success]
    print(f"{clients} clients, {seconds} s: statuses {dict(Counter(a.status_code for a in answers))}")
    print(f"wait: median {np.median(waits):.2f} s, longest {max(waits):.2f} s")
    print(f"resident MB at each tenth of the run: {memory}")


def time_map(url: str, count: int) -> None:
    """Pan and zoom over a made-up grid of streets 100 m apart, with a place every 10 m."""
    blocks = round((count / 20) ** 0.5)
    along, across = np.meshgrid(np.arange(blocks * 10) * 9e-5, np.arange(blocks) * 9e-4)
    east_west = np.stack([across, along], axis=-1).reshape(-1, 10, 2)
    streets = np.concatenate([east_west, east_west[..., ::-1]])
    roads = np.concatenate([streets, np.full((len(streets), 1, 2), np.nan)], axis=1)
    with sync_playwright() as playwright:
        offline = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.route("**/coverage/places", lambda route: route.fulfill(body=streets.tobytes()))
        page.route("**/coverage/roads", lambda route: route.fulfill(body=roads.tobytes()))
        page.goto(url)
        page.locator("#summary:not(:empty)").wait_for()
        print(f"{streets.size // 2:,} places, {len(roads):,} roads; script time of a step, zooms 10 to 18")
        for kind, times in page.evaluate(MOVES).items():
            median, high, longest = np.percentile(times, [50, 95, 100])
            print(f"{kind}: median {median:.1f} ms, 95th percentile {high:.1f} ms, longest {longest:.1f} ms")


def main() -> None:
    """Start a server and run one measurement."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["overhead", "load", "map"])
    parser.add_argument("index", type=Path)
    parser.add_argument("photos", type=Path, nargs="?", default=Path(), help="a folder of JPEG files")
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--places", type=int, default=100_000)
    options = parser.parse_args()

    photos = sorted(options.photos.glob("*.jpg"))
    if not photos and options.what != "map":
        parser.error(f"{options.photos} holds no .jpg file")
    command = [sys.executable, "-m", "streetloc", "serve", options.index, "--port", "0"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = (re.search(r"http://\S+", server.stdout.readline()) or sys.exit(1))[0]
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                if options.what == "overhead":
                    overhead(client, options.index, photos, options.rounds)
                elif options.what == "load":
                    load(client, server, photos, options.clients, options.seconds)
                else:
                    time_map(url, options.places)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
