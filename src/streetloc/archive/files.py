"""Where an archive's folder keeps it. Importing this loads no library."""

from pathlib import Path

KIND = "archive"
FILE = f"{KIND}.safetensors"


def is_archive(folder: Path) -> bool:
    """Tell an archive from an index of street imagery."""
    return (folder / FILE).exists()
