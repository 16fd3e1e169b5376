"""How long jobs report their progress, without knowing who listens."""

from collections.abc import Iterable
from typing import Protocol


class Progress(Protocol):
    """Passes a job's items through, and may show how many have gone by."""

    def __call__[T](self, items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
        """Yield `items` unchanged. `total` is their number, where it is known."""


def silent[T](items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:  # noqa: ARG001
    """Show nothing."""
    return items
