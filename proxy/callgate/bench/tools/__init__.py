"""Deterministic mock tools. A new one is a function in its domain's module and a name in that module's `TOOLS`."""

from collections.abc import Mapping
from functools import cache

from callgate.bench.tools.definition import MockTool
from callgate.bench.tools.domains import calendar, files, finance, mail, maths, memory, search, tickets, weather

DOMAINS = {
    "files": files.TOOLS,
    "mail": mail.TOOLS,
    "tickets": tickets.TOOLS,
    "calendar": calendar.TOOLS,
    "search": search.TOOLS,
    "weather": weather.TOOLS,
    "finance": finance.TOOLS,
    "memory": memory.TOOLS,
    "maths": maths.TOOLS,
}


@cache
def built_in(language: str) -> Mapping[str, MockTool]:
    return {tool.name: tool.in_language(language) for tools in DOMAINS.values() for tool in tools}
