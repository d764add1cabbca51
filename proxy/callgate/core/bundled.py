"""Policies, scenarios and suites that ship with callgate and go by a bare name."""

import os
from pathlib import Path

from callgate.core.errors import UserError
from callgate.core.text import did_you_mean

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the folders inside the package; a checkout has them at its top.
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent.parent


def bundled(folder: str) -> dict[str, Path]:
    """The files of `policies`, `scenarios/chaos` or `scenarios/bench`, by name."""
    return {path.stem: path for path in sorted((_ROOT / folder).glob("*.yaml"))}


def locate(name: str, folder: str, what: str) -> Path:
    """The user's file of that name if there is one, else the bundled one."""
    path = Path(os.path.expanduser(name))  # no shell expands a `~` in `--policy=~/a` or in a service's environment
    if os.path.exists(path) and not os.path.isdir(path):
        return path
    known = bundled(folder)
    if name in known:
        return known[name]
    try:
        path.stat()
    except PermissionError as error:
        raise UserError(f"{name}: cannot be read: {error.strerror}") from None
    except (OSError, ValueError):
        pass
    raise UserError(f"{name}: no such {what} file{did_you_mean(name, known)} (bundled: {', '.join(known)})")
