"""Fetch a file by its checksum, from a local folder or from its address."""

import hashlib
import os
from http import HTTPStatus
from pathlib import Path

RETRIES = 2  # after the first attempt; pooch waits one second, then two
TIMEOUT = (5, 30)  # seconds to connect, and seconds of silence once connected
# The only refusals, among the 4xx statuses, that asking again can mend.
BUSY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class DataUnavailable(OSError):
    """A file is not on this machine, and cannot be downloaded."""


class DataWithdrawn(DataUnavailable):
    """A data set that stored results name, but that fbal no longer distributes."""


def fetch(url: str, sha256: str) -> bytes:
    """Read a text file from a local folder or the user's cache, or else download it.

    The folders named in ``FBAL_DATA_DIR``, separated as in ``PATH``, are searched first. A
    download is tried three times if the server is busy, breaks off or sends another page. It
    fails at once if the server cannot be reached, or has no such file.

    Parameters
    ----------
    url : str
        The file's address. Its last part is the name to look for in the folders.
    sha256 : str
        The checksum of the file with Unix line ends, the last line's included.

    Returns
    -------
    bytes
        The file's content, with Unix line ends.

    Raises
    ------
    DataUnavailable
        If no folder holds the file, and the address does not give it.
    ValueError
        If the copy in a folder has the wrong checksum.
    """
    name = url.rpartition("/")[2]
    folders = os.environ.get("FBAL_DATA_DIR", "")
    for folder in filter(None, folders.split(os.pathsep)):
        if (path := Path(folder, name).expanduser()).is_file():
            return _read_local_copy(path, sha256)
    try:
        return _download(url, name, sha256)
    except (OSError, ValueError) as error:
        raise DataUnavailable(
            f"Cannot download {name} from {url} ({_cause(error)}). Put a copy in a folder "
            f"and set FBAL_DATA_DIR to that folder (it is now {folders or 'unset'})."
        ) from error


def _read_local_copy(path: Path, sha256: str) -> bytes:
    content = _with_unix_line_ends(path.read_bytes())
    if (found := hashlib.sha256(content).hexdigest()) != sha256:
        raise ValueError(
            f"{path} has the wrong checksum ({found}, not {sha256}), so it is damaged or "
            "changed. Put an intact copy in the folder that FBAL_DATA_DIR names."
        )
    return content


def _download(url: str, name: str, sha256: str) -> bytes:
    """pooch keeps the cache and checks the checksum. It retries a failed request or check."""
    import pooch

    cache = pooch.create(
        pooch.os_cache("fbal"),
        base_url="",
        registry={name: sha256},
        urls={name: url},
        retry_if_failed=RETRIES,
    )
    return Path(cache.fetch(name, downloader=_attempt)).read_bytes()


def _attempt(url: str, output: str, _cache: object) -> None:
    """One request. A failure that will last is raised as an error that pooch does not retry."""
    import requests
    from urllib3.exceptions import MaxRetryError

    try:
        response = requests.get(url, timeout=TIMEOUT)
    except requests.ConnectionError as error:
        if isinstance(error.args[0], MaxRetryError):  # no connection was ever made
            raise OSError("the server cannot be reached") from error
        raise
    if not response.ok:
        status = response.status_code
        may_pass = status in BUSY or status >= HTTPStatus.INTERNAL_SERVER_ERROR
        failure = requests.HTTPError if may_pass else OSError
        raise failure(f"the server answered {status} {response.reason}")
    Path(output).write_bytes(_with_unix_line_ends(response.content))


def _cause(error: Exception) -> str:
    if isinstance(error, OSError):
        return str(error)
    return "what the server sent has the wrong checksum, as an error page would"


def _with_unix_line_ends(content: bytes) -> bytes:
    return b"".join(line + b"\n" for line in content.splitlines())
