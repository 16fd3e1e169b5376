"""Time `inspect` and `build` on a drawn drive: 1920x1080 H.264 at 30 frames a second and 10 m/s, with a GPX track.

    python benchmarks/video.py [--seconds 15 150]

Each command runs in a fresh process. Times are processor time, start-up included.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

RATE, SPEED_M_S = 30, 10


def write_drive(folder: Path, seconds: int) -> None:
    """Encode one second of a moving texture, and repeat it."""
    import av
    import cv2
    import numpy as np

    from streetloc.geodesy import move

    texture = cv2.resize(np.random.default_rng(0).integers(0, 256, (108, 192, 3), np.uint8), (1920, 1080))
    with av.open(str(folder / "second.mp4"), "w") as file:
        stream = file.add_stream("libx264", RATE, options={"preset": "veryfast", "b": "16M", "bf": "0"})
        stream.cctx.width, stream.cctx.height = 1920, 1080
        for number in range(RATE):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(texture, 7 * number, axis=1))))
        file.mux(stream.encode())
    with av.open(str(folder / "second.mp4")) as source, av.open(str(folder / "drive.mp4"), "w") as file:
        stream = file.add_stream_from_template(source.streams.video[0])
        for second in range(seconds):
            source.seek(0)
            for packet in source.demux():
                if packet.size:
                    packet.pts = packet.dts = packet.pts + round(second / packet.time_base)
                    packet.stream = stream
                    file.mux(packet)
    places = zip(*move(51.5, -0.125, [(SPEED_M_S * second, 0) for second in range(seconds + 1)]), strict=True)
    points = "".join(
        f'<trkpt lat="{lat}" lon="{lon}"><time>{datetime.fromtimestamp(1.7e9 + second, UTC):%FT%TZ}</time></trkpt>'
        for second, (lat, lon) in enumerate(places)
    )
    (folder / "drive.gpx").write_text(f"<gpx><trk><trkseg>{points}</trkseg></trk></gpx>")


def main() -> None:
    """Run both commands at every length."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, nargs="+", default=[15, 150])
    for seconds in parser.parse_args().seconds:
        with tempfile.TemporaryDirectory() as folder:
            # A child inherits its parent's peak memory, so the parent does not write the inputs.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_drive, Path(folder), seconds).result()
            for command in (["inspect"], ["build", f"{folder}/index"]):
                arguments = [*command, f"{folder}/drive.mp4", "--gpx", f"{folder}/drive.gpx"]
                child = subprocess.Popen(
                    [sys.executable, "-m", "streetloc", *arguments], stdout=subprocess.DEVNULL
                )
                _, status, usage = os.wait4(child.pid, 0)
                if status:
                    sys.exit(f"{command[0]} failed")
                peak_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
                print(
                    f"{command[0]:8}{seconds:5} s of video{usage.ru_utime + usage.ru_stime:7.1f} s{peak_mb:6.0f} MB"
                )


if __name__ == "__main__":
    main()
