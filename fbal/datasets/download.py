"""Fetch a file by its checksum, from a local folder or from its address."""

import hashlib
import os
from pathlib import Path


class DataUnavailable(OSError):
    """A data set's file is not on this machine and cannot be downloaded."""


class DataWithdrawn(DataUnavailable):
    """A data set that stored results name, but that fbal may no longer distribute."""


def fetch(url: str, sha256: str) -> bytes:
    """The file's content. It is checked, and returned, with Unix line ends."""
    name = url.rpartition("/")[2]
    folder = os.environ.get("FBAL_DATA_DIR")
    if folder and (path := Path(folder, name).expanduser()).is_file():
        return _verified(path, sha256, origin=str(path))

    import pooch

    def download(url: str, output: str, _: object) -> None:
        pooch.HTTPDownloader(timeout=(5, 30))(url, output, None)
        Path(output).write_bytes(_verified(Path(output), sha256, origin=url))

    try:
        saved = pooch.retrieve(url, sha256, name, pooch.os_cache("fbal"), downloader=download)
    except OSError as error:
        raise DataUnavailable(
            f"Cannot download {name} from {url} ({type(error).__name__}). Put a copy in a folder "
            f"and set FBAL_DATA_DIR to that folder (it is now {folder or 'unset'})."
        ) from error
    return Path(saved).read_bytes()


def _verified(path: Path, sha256: str, origin: str) -> bytes:
    content = b"".join(line + b"\n" for line in path.read_bytes().splitlines())
    if (found := hashlib.sha256(content).hexdigest()) != sha256:
        raise ValueError(
            f"{origin} has the wrong checksum ({found}, not {sha256}), so it is damaged or "
            "changed. Put an intact copy in the folder that FBAL_DATA_DIR names."
        )
    return content
