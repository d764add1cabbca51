"""The mock without a script: calls each offered tool, tries a failed one once more, then says how it went."""

import re

from callgate.core import schemas, strictjson
from callgate.core.calls import Call, Result, Tool
from callgate.core.failures import looks_failed
from callgate.core.history import History
from callgate.core.purposes import purpose_of
from callgate.core.replies import Reply
from callgate.core.requests import Request
from callgate.dialects.documents import new_id

_TRIES = 2
_FAILED, _NO_USE = "failed", "returned nothing usable"
# Nothing at all, or what a wrong decoding leaves: its marks, and no other letter or digit.
_UNUSABLE = re.compile(r"\s*|(?=.*[\ufffdÃÂÐÑ¤¶§þ])[\W_ÃÂÐÑþ]*", re.DOTALL)


def improvise(request: Request) -> Reply:
    choice = request.tool_choice
    offered = [
        tool
        for tool in request.tools.values()
        if tool.kind in ("function", "custom")
        and tool.name != "*"
        and (choice.allowed is None or not choice.allowed.isdisjoint((tool.name, tool.full_name)))
    ]
    failures = _failures(request.history)
    due = [tool for tool in offered if _is_due(tool, failures.get(tool.name, []))]
    if not due and choice.required:
        due = offered[-1:]  # frameworks put the tool that ends a run last
    if due:
        return Reply(calls=tuple(map(_call, due if choice.parallel else due[:1])))
    return Reply(text=_report(failures))


def _failures(history: History) -> dict[str, list[str]]:
    """For each tool called since the user last spoke, what was wrong with each try, if anything."""
    failures: dict[str, list[str]] = {}
    for use in reversed(list(history.results_back(until="user"))):
        if use.call.name and (result := use.result):
            failures.setdefault(use.call.name, []).append(_failure(result))
    return failures


def _failure(result: Result) -> str:
    if looks_failed(result) or "was not run" in result.text:
        return _FAILED
    return _NO_USE if not result.attachments and _UNUSABLE.fullmatch(result.text) else ""


def _is_due(tool: Tool, failures: list[str]) -> bool:
    if _NO_USE in failures and purpose_of(tool).effect not in ("reads", "reaches"):  # it may well have acted
        return False
    return all(failures) and len(failures) < _TRIES


def _call(tool: Tool) -> Call:
    arguments = {"input": "example"} if tool.kind == "custom" else schemas.example(tool.schema)
    return Call(new_id("call_", 12), tool.name, strictjson.dumps(arguments), tool.kind, tool.namespace)


def _report(failures: dict[str, list[str]]) -> str:
    names = {how: [name for name, tries in failures.items() if tries[-1] == how] for how in (_FAILED, _NO_USE)}
    if failed := [f"{', '.join(these)} {how}" for how, these in names.items() if these]:
        return f"I could not finish: {'; '.join(failed)}. (This is callgate's mock model.)"
    done = f"Done: I called {', '.join(failures)}." if failures else "Hello."
    return f"{done} (This is callgate's mock model.)"
