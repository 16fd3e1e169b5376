"""The failures that users can cause or mend. Each message is one line that names the cause."""


class StreetlocError(Exception):
    """Base of every expected failure."""


class InputError(StreetlocError):
    """An image, table, road file or setting cannot be used."""


class ModelError(StreetlocError):
    """A model or device is missing or unusable."""


class StoreError(StreetlocError):
    """An index is missing, damaged, busy or made by other settings."""


class DownloadError(StreetlocError):
    """An imagery or map service failed or refused."""
