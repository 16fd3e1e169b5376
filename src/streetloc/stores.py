"""Rules for the folders that streetloc keeps: one writer at a time, and nothing dropped by accident."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from streetloc.drafts import remove_drafts
from streetloc.errors import InputError, StoreError, StreetlocError


@contextmanager
def locked(
    lock: Path, kind: str, *, main_file: str = "", error: type[StreetlocError] = StoreError
) -> Iterator[None]:
    """Hold the lock file of a folder, making the folder if need be.

    With `main_file`, the folder must be empty, or have that file or the lock to show that it is a `kind`.
    """
    folder = lock.parent
    names = {path.name for path in folder.glob("[!.]*")} - {"lost+found"}
    if main_file and (folder.is_file() or (names and not names & {lock.name, main_file})):
        raise error(f"{folder} holds other files; name a new folder for the {kind}")
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(lock, timeout=0))
        except Timeout:
            raise error(f"{folder}: another process is writing to this {kind}") from None
        remove_drafts(folder)
        yield


def refuse_shrinking(lost: Sequence[Path | str], held: int, kind: str) -> None:
    """Raise `InputError` if a rebuild would lose any of the `held` images, as when a drive is not mounted."""
    if lost:
        raise InputError(
            f"{len(lost):,} of the {kind}'s {held:,} images are not in these sources or cannot be read, such as "
            f"{lost[0]}; the {kind} is unchanged. Give all its sources, or use --shrink to drop them"
        )
