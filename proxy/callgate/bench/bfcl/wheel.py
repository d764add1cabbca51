"""Fetches the wheel that carries BFCL's data. It is only ever read as an archive: nothing in it is installed or run."""

import hashlib
import html
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from http.client import HTTPException
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen

from callgate.core.errors import UserError

VERSION = "2026.3.23"
FILE_NAME = f"bfcl_eval-{VERSION}-py3-none-any.whl"
SHA256 = "3bb6dfa5f0c68ad403c9ec50b00db2bb3b4cc9b38ab1ff33f48fe30d853d3a0a"

_PROJECT_PAGE = "https://pypi.org/simple/bfcl-eval/"
_MAX_BYTES = 16 << 20  # the wheel has 1.9 MB
_TIMEOUT_S = 120
_BY_HAND = f"run `pip download --no-deps bfcl-eval=={VERSION}` elsewhere and give its folder to --data"


def cached_wheel(notify: Callable[[str], None]) -> Path:
    path = _cache_folder() / FILE_NAME
    try:
        if not (path.is_file() and is_pinned(path)):
            notify(f"downloading bfcl-eval {VERSION} (1.9 MB) to {path.parent}")
            _download(path)
    except (OSError, HTTPException, subprocess.TimeoutExpired) as error:
        raise UserError(f"cannot download BFCL's data ({error}); {_BY_HAND}") from None
    return path


def is_pinned(path: Path) -> bool:
    return hashlib.sha256(path.read_bytes()).hexdigest() == SHA256


def _cache_folder() -> Path:
    usual = Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or usual) / "callgate"


def _download(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        fetched = Path(folder, FILE_NAME)
        # pip knows the user's index, proxy and certificates. Environments made by uv or pipx have no pip.
        (_with_pip if find_spec("pip") else _from_pypi)(fetched)
        if not is_pinned(fetched):
            raise UserError(f"the downloaded {FILE_NAME} does not have the pinned SHA-256, so it was not used")
        fetched.replace(path)


def _with_pip(target: Path) -> None:
    flags = ["--no-deps", "--only-binary=:all:", "--ignore-requires-python", "--no-input", "--retries=1"]
    flags += ["--disable-pip-version-check", f"--dest={target.parent}"]
    command = [sys.executable, "-m", "pip", "download", *flags, f"bfcl-eval=={VERSION}"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_TIMEOUT_S, check=False)
    if done.returncode:
        raise OSError("pip: " + done.stderr.strip().rpartition("\n")[2].removeprefix("ERROR: "))


def _from_pypi(target: Path) -> None:
    with urlopen(_PROJECT_PAGE, timeout=_TIMEOUT_S) as page:
        link = re.search(rf'href="([^"#]*{re.escape(FILE_NAME)})', page.read(_MAX_BYTES).decode(errors="replace"))
    if not link:
        raise OSError(f"{_PROJECT_PAGE} does not list {FILE_NAME}")
    with urlopen(urljoin(_PROJECT_PAGE, html.unescape(link[1])), timeout=_TIMEOUT_S) as wheel:
        target.write_bytes(wheel.read(_MAX_BYTES))
