"""`callgate bench`: its flags, and how their values are read."""

import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from callgate.cli.log.filters import filter_options
from callgate.cli.options import db_option
from callgate.core.errors import UserError


def _comma_list(read: Callable[[str], Iterable[object]]) -> Callable[..., tuple[object, ...]]:
    def callback(_ctx: object, _param: object, texts: tuple[str, ...]) -> tuple[object, ...]:
        items = [item for text in texts for item in [one.strip() for one in text.split(",") if one.strip()] or [""]]
        return tuple(dict.fromkeys(each for item in items for each in read(item)))

    return callback


def _read_name(text: str) -> list[str]:
    if not text:
        raise click.BadParameter("name at least one case")
    return [text]


def _read_level(text: str) -> range:
    found = re.fullmatch(r"L?([1-5])(?:-L?([1-5]))?", text, re.IGNORECASE)
    if not (found and (levels := range(int(found[1]), int(found[2] or found[1]) + 1))):
        raise click.BadParameter(f"{text!r} is not a level; write numbers from 1 to 5, such as 1,3 or 2-4")
    return levels


def _read_temperature(text: str) -> list[float | None]:
    return [None if text == "default" else _within(text, 2, "a temperature from 0 to 2, such as 0.7, or `default`")]


def _to_rate(_ctx: object, _param: object, text: str | None) -> float | None:
    return None if text is None else _within(text, 1, "a rate from 0 to 1, such as 0.9")


def _within(text: str, most: float, what: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= most:
            return abs(float(text))
    raise click.BadParameter(f"{text!r} is not {what}")


_COUNT = click.IntRange(1)
_FORMATS = ["auto", "openai", "anthropic", "hermes", "mistral", "raw_json", "qwen_coder", "deepseek"]
_FORMATS += ["glm", "gemma", "kimi", "harmony", "llama"]

_OF_SUITES = ("suites", "lang", "levels", "cases", "max_steps", "guard", "data", "listing", "as_json")


def _is_given(ctx: click.Context, name: str) -> bool:
    return ctx.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE


def _check_flags(ctx: click.Context, of_traffic: Collection[str]) -> None:
    is_traffic = ctx.params["source"] is not None
    for option in ctx.command.params:
        if _is_given(ctx, option.name or "") and option.name in (_OF_SUITES if is_traffic else of_traffic):
            raise UserError(f"{option.opts[0]} {'is for suites, not for' if is_traffic else 'goes with'} --from")


@click.command("bench")
@click.option("--upstream", metavar="URL", help="An OpenAI-compatible base URL, or mock or mock:FILE.")
@click.option("--model", "models", multiple=True, metavar="NAME", help="Repeat it for an A/B.")
@click.option(
    "--suite",
    "suites",
    multiple=True,
    metavar="NAME",
    help="core (the default), arguments, chains, recovery, bfcl or a YAML file. May be repeated.",
)
@click.option("--lang", type=click.Choice(["en", "ru"]), help="By default en, if the suite has it.")
@click.option("--levels", multiple=True, callback=_comma_list(_read_level), metavar="LIST", help="Such as 1,3 or 2-4.")
@click.option(
    "--cases", multiple=True, callback=_comma_list(_read_name), metavar="LIST", help="Ids, globs or BFCL categories."
)
@click.option("--limit", type=_COUNT, metavar="N", help="Only N cases of each suite, evenly spread; or N turns (100).")
@click.option("--trials", default=1, type=_COUNT, metavar="N", show_default=True, help="Of each case and temperature.")
@click.option(
    "--temperatures",
    multiple=True,
    default=["0"],
    callback=_comma_list(_read_temperature),
    metavar="LIST",
    show_default=True,
    help="Such as 0,0.7. The word default sends none.",
)
@click.option("--max-tokens", type=_COUNT, metavar="N", help="Of each reply.")
@click.option("--max-steps", default=16, type=_COUNT, metavar="N", show_default=True, help="Replies to one message.")
@click.option("--concurrency", default=4, type=click.IntRange(1, 512), metavar="N", show_default=True, help="Trials.")
@click.option(
    "--call-format",
    default="auto",
    type=click.Choice(_FORMATS),
    show_default=True,
    help="Which calls written as text count; with openai, none.",
)
@click.option("--guard", type=click.Choice(["off", "on", "both"]), help="By default off, or on with --policy.")
@click.option("--policy", metavar="FILE", help="What the guard enforces, in place of the default policy.")
@click.option("--data", type=click.Path(exists=True, path_type=Path), metavar="DIR", help="BFCL's data; no download.")
@click.option(
    "--output",
    default="bench-results",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    show_default=True,
    help="For the .jsonl and .summary.md files.",
)
@db_option
@click.option("--resume", is_flag=True, help="Continue the latest results in --output, and redo endpoint errors.")
@click.option("--fail-under", callback=_to_rate, metavar="RATE", help="Exit with 1 if a model passes less; 0 to 1.")
@click.option("--list", "listing", is_flag=True, help="List the cases and run nothing.")
@click.option("--json", "as_json", is_flag=True, help="With --list: a JSON object for each case.")
@click.option(
    "--from",
    "source",
    metavar="DB",
    help="Send turns of this recording again; the options below choose them. --db is then bench.db in --output.",
)
@click.option("--seed", default=0, type=int, metavar="N", show_default=True, help="Of the sample.")
@click.option("--yes", "-y", is_flag=True, help="Send them without asking.")
@filter_options(without=("--suite", "--level", "--case", "--trial"), model_flag="--recorded-model")
@click.pass_context
def command(ctx: click.Context, /, **given: Any) -> None:
    """Measure how reliably a model calls tools, on a suite or on your own recorded traffic.

    The key, if the endpoint needs one, comes from OPENAI_API_KEY.
    """
    from callgate.cli.bench.flags import Flags, list_cases

    filters = {name: given.pop(name) for name in list(given) if name not in Flags.__struct_fields__}
    _check_flags(ctx, ["seed", "yes", *filters])
    if given["source"] is not None and not _is_given(ctx, "db"):  # the default is likely to be the source
        given["db"] = str(given["output"] / "bench.db")
    flags = Flags(**given, filters=filters)
    if flags.source is not None:
        from callgate.cli.bench.traffic import measure_traffic

        ctx.exit(measure_traffic(flags, flags.source))
    elif flags.listing:
        list_cases(flags)
    else:
        from callgate.cli.bench.run import measure

        ctx.exit(measure(flags))
