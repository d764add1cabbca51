"""Templates to responses. Whatever a template prints is made printable and then escaped."""

import itertools
import re
import shlex
from collections.abc import Sequence

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from callgate import __version__
from callgate.chaos.outcomes import SOUND
from callgate.core import formats
from callgate.core.strictjson import cut
from callgate.core.text import printable, readable
from callgate.recording.queries.timeline.arguments import read_by
from callgate.ui import address, marking, times


def _shown(value: object) -> object:
    """A control character or a right-to-left override could make a recorded value look like another."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value.replace("\r\n", "\n"), keep_lines=True)
    return value


def _labelled(rows: Markup, headings: Sequence[str]) -> Markup:
    """Gives each cell its column's heading, which a phone shows in place of the table's head."""
    labels = itertools.cycle(escape(heading.lstrip("#")) for heading in headings)
    return Markup(re.sub(r"<td\b[^>]*", lambda cell: f'{cell[0]} data-label="{next(labels)}"', str(rows)))


_TEMPLATES = Environment(
    loader=PackageLoader("callgate.ui"),
    autoescape=True,
    finalize=_shown,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    cut=cut,
    readable=readable,
    labelled=_labelled,
    shell_word=shlex.quote,
    number="{:,}".format,
    counted=formats.counted,
    compact=formats.compact,
    dollars=lambda cost: formats.dollars(cost.known_usd, cost.unpriced),
    percent=formats.percent,
    elapsed=formats.elapsed,
    whom_asked=formats.whom_asked,
    moment=times.moment,
    brief=times.brief,
)
_TEMPLATES.globals.update(
    version=__version__,
    link=address.link,
    RANGES=address.RANGES_S,
    SOUND=SOUND,
    KINDS=address.KINDS,
    zone=times.zone,
    utc_offset_minutes=times.utc_offset_minutes,
    argument_lines=marking.lines,
    proposed_lines=marking.proposed_lines,
    repaired_lines=marking.repaired_lines,
    read_by=read_by,
    usd=formats.dollars,
    passages=marking.passages,
)


def render(template: str, status: int = 200, /, **values: object) -> web.Response:
    return web.Response(status=status, text=_TEMPLATES.get_template(template).render(values), content_type="text/html")
