"""Finds the commands in a program given to an interpreter, as in `python -c 'os.system("…")'`.

It knows the calls of several languages by name, and sees one only where its arguments are literals, or a variable
that was given one.
"""

import re
from collections.abc import Iterator

from callgate.core.schemas import Budget
from callgate.guard.shell.wrappers import Invocation

_STRING = r'''"""(?:.*?"""|.*)|\'\'\'(?:.*?\'\'\'|.*)|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|`[^`]*+`?'''
_RUNS = (
    "system|popen|Popen|run|call|check_call|check_output|getoutput|shell_exec|passthru"
    "|exec|execSync|execFile|execFileSync|spawn|spawnSync"
)
_DELETES = "rmtree|rm_rf|rm_r|remove_tree|rmSync|rmdirSync|removeSync"
_READS = "open|readFileSync|read"
_TOKEN = re.compile(
    rf"""\b(?:(?P<runs>{_RUNS})|(?P<deletes>{_DELETES})|(?P<reads>{_READS}))[ ]?[( ]\s*+(?:[\w.]*expanduser\()?
    (?P<literals>(?:\[?\s*+[rf]?(?>{_STRING})\s*+,?\s*+)++)(?P<more>[+%])?
    |\b(?P<home>{_DELETES})\((?:\w+\.)?(?:Path\.home|homedir)\(\)\s*+[,)]
    |\b(?P<name>\w++)[ ]?=[ ]?(?P<value>(?>{_STRING}))(?=[ ]*+(?:[;\n]|\Z))
    |\b(?:{_RUNS})\((?P<named>\w++)[,)]
    |{_STRING}|\#[^\n]*+""",
    re.VERBOSE | re.DOTALL,
)
_LITERAL = re.compile(_STRING, re.DOTALL)
_ESCAPE = re.compile(r"""\\([\\'"n])""")


def commands_in(code: str, budget: Budget) -> Iterator[Invocation]:
    budget.spend(len(code) // 4)
    texts: dict[str, str] = {}  # by the variable that they were given to
    for call in _TOKEN.finditer(code):
        if call["name"]:
            texts[call["name"]] = _unquoted(call["value"])
        if call["named"] in texts:
            yield Invocation(language="bash", text=texts[call["named"]], may_be_other_text=True)
        if call["home"]:
            yield Invocation(["rm", "-r", "~"])
        if not call["literals"]:
            continue
        words = [_unquoted(literal) for literal in _LITERAL.findall(call["literals"])]
        # What is joined on is not known, so the text must not count as a whole path.
        words[-1] += "_" if call["more"] else ""
        if call["deletes"]:
            yield Invocation(["rm", "-r", "--", words[0]])
        elif call["reads"]:
            if not words[1:] or words[1].startswith(("r", "utf")):
                yield Invocation(["cat", "--", words[0]])
        elif len(words) > 1:
            yield Invocation(words)
        else:
            yield Invocation(language="bash", text=words[0], may_be_other_text=True)


def _unquoted(literal: str) -> str:
    quote = literal[:3] if literal[:3] in ('"""', "'''") else literal[0]
    text = literal.removeprefix(quote).removesuffix(quote)
    return _ESCAPE.sub(lambda escape: escape[1].replace("n", "\n"), text)
