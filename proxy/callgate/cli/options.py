"""Options that several commands share. Each flag of `serve` is also the variable `CALLGATE_<FLAG>`."""

import os
import re
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any, TypeVar

import click

_Result = TypeVar("_Result")
_Command = TypeVar("_Command", bound=Callable[..., Any])
FILE = click.Path(dir_okay=False, path_type=Path)
_DB_VARIABLE = "CALLGATE_DB"
_DB_FILE = "callgate.db"
_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


class _Flag(click.Option):
    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        # For a service named callgate, Kubernetes sets CALLGATE_PORT=tcp://… in every pod.
        value = super().resolve_envvar_value(ctx)
        return None if value and value.startswith("tcp://") and str(self.name).endswith("port") else value


def flag(name: str, **settings: Any) -> Callable[[_Command], _Command]:
    variable = "CALLGATE_" + name.removeprefix("--").replace("-", "_").upper()
    return click.option(name, cls=_Flag, envvar=variable, show_default=True, **settings)


def default_db() -> str:
    return os.environ.get(_DB_VARIABLE) or _DB_FILE


def _db_option(fallback: str, **settings: Any) -> Callable[[_Command], _Command]:
    # The help names the variable and never shows its value, which may hold a password.
    text = f"The recording: a SQLite file or a postgresql:// URL.  [default: ${_DB_VARIABLE}, or {fallback}]"
    return click.option("--db", metavar="FILE", help=text, **settings)


def db_option(command: _Command) -> _Command:
    return _db_option(_DB_FILE, envvar=_DB_VARIABLE, default=_DB_FILE)(command)


def repeated_db_option(command: _Command) -> _Command:
    """A `--db` that may be repeated. It has no `envvar`, whose value click would split at its spaces."""
    return _db_option(_DB_FILE, multiple=True, default=lambda: [default_db()])(command)


def scratch_db_option(command: _Command) -> _Command:
    """A `--db` for a command that leaves no recording behind unless one is named. Its default is None."""
    return _db_option("none kept", envvar=_DB_VARIABLE)(command)


def duration_s(text: str) -> float | None:
    """The seconds in `90s`, `15m`, `12h`, `30d` or `2w`, or None for other text."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", text.strip().lower())
    return float(found[1]) * _UNITS_S[found[2]] if found else None


def to_duration_s(_ctx: click.Context, _param: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if not (seconds := duration_s(text)):
        raise click.BadParameter(f"{text!r} is not a duration; write a number and a unit, such as 12h or 30d")
    return seconds


def run_async(main: Coroutine[Any, Any, _Result]) -> _Result:
    import uvloop

    return uvloop.run(main)


def repeated_options(command: click.Command, args: list[str], parent: click.Context) -> list[str]:
    """The options that take one value and that `args` give more than once, for a command or any below it."""
    ctx = click.Context(command, parent=parent, resilient_parsing=True)
    _, rest, given = command.make_parser(ctx).parse_args(list(args))
    if isinstance(command, click.Group) and rest and (below := command.get_command(ctx, rest[0])):
        return repeated_options(below, rest[1:], ctx)
    return [
        option.opts[0]
        for option in command.params
        if isinstance(option, click.Option) and not (option.multiple or option.is_flag) and given.count(option) > 1
    ]
