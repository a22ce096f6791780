"""Finds the public files in the cache, and downloads those that it lacks. Each is checked against the manifest."""

import csv
import hashlib
import os
from functools import cache
from importlib.resources import files
from pathlib import Path

from fdframe.plugin import DataError, counted, listing

PATIENCE = 30
"""Seconds of silence after which a download is given up."""


def facts(name: str) -> list[dict[str, str]]:
    """The rows of a table that ships in the package."""
    return list(csv.DictReader(files(__package__).joinpath("facts", name).read_text("utf-8").splitlines()))


@cache
def manifest() -> dict[str, dict[str, str]]:
    """Each file's ``sha256`` and ``url``, by its path within the cache."""
    return {row["path"]: row for row in facts("manifest.csv")}


def folder() -> Path:
    """``FDFRAME_DATA``, or else the user's cache."""
    if chosen := os.environ.get("FDFRAME_DATA"):
        return Path(chosen).expanduser()
    import pooch

    return Path(pooch.os_cache("fdframe"))


def fetch(*names: str) -> list[Path]:
    """The places of these files of the manifest, each whole and unchanged."""
    home = folder()
    absent = [name for name in names if not (home / name).is_file()]
    for done, name in enumerate(absent):
        _download(name, home, absent[done + 1 :])
    for name in names:
        try:
            found = hashlib.sha256((home / name).read_bytes()).hexdigest()
        except OSError as error:
            raise DataError(f"cannot read {home / name}: {error.strerror}") from None
        if found != manifest()[name]["sha256"]:
            raise DataError(
                f"{home / name} is not the published file: its checksum is wrong. Delete it to have it downloaded "
                f"again, or replace it with {_address(name)}"
            )
    return [home / name for name in names]


def _address(name: str) -> str:
    mirror = os.environ.get("FDFRAME_MIRROR")
    return f"{mirror.rstrip('/')}/{name}" if mirror else manifest()[name]["url"]


def _download(name: str, home: Path, waiting: list[str]) -> None:
    import pooch

    url, target = _address(name), home / name
    try:
        downloader = pooch.HTTPDownloader(timeout=PATIENCE)
        pooch.retrieve(url, f"sha256:{manifest()[name]['sha256']}", target.name, target.parent, downloader=downloader)
    except OSError as error:  # Those of requests are among them.
        status = getattr(getattr(error, "response", None), "status_code", None)
        why = f"the server answered {status}" if status else error.strerror or type(error).__name__
        others = (
            f" It also needs {counted(len(waiting), 'more file')} there: {listing(waiting, 4)}. Their addresses are "
            f"in {files(__package__).joinpath('facts', 'manifest.csv')}."
        )
        raise DataError(
            f"cannot download {name} ({why}). Get {url} by other means, and save it as {target}; FDFRAME_DATA names "
            f"another folder.{others if waiting else ''}"
        ) from None
    except ValueError:
        raise DataError(
            f"the download of {name} has the wrong checksum, and was not kept; {url} does not give the published file"
        ) from None
