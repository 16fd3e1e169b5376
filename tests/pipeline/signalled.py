"""Run commands, each in a fork that signals itself at its nth file operation under a folder.

Reads [folder, n, signal, arguments] from each line, and answers with the exit code and the operations made.
"""

import itertools
import json
import mmap
import os
import signal
import sys

import rtree  # noqa: F401
import scipy.spatial  # noqa: F401

from streetloc.cli.app import main
from streetloc.pipeline import build, remove, writer  # noqa: F401 - imported once for all forks.


def run(folder, fatal, kind, arguments, made):
    counter = itertools.count(1)

    def watch(event, details):
        if event in ("open", "os.rename", "os.remove") and str(details[0]).startswith(folder):
            made[:] = (number := next(counter)).to_bytes(4)
            if number == fatal:
                os.kill(os.getpid(), kind)

    sys.addaudithook(watch)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.argv[1:] = arguments
    try:
        main()
    except SystemExit as done:
        os._exit(done.code or 0)


signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts out ignoring it.
writer.SHARD_VIEWS, writer.SAMPLE_SHARD_VIEWS = 4, 2
for line in sys.stdin:
    shared = mmap.mmap(-1, 4)
    if not (child := os.fork()):
        run(*json.loads(line), shared)
    print(
        json.dumps([os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), int.from_bytes(shared[:])]),
        flush=True,
    )
