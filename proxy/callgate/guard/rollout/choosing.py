"""Chooses each tool's checks for a draft, from its purpose and its habits. Every choice carries its reason."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from callgate.core.calls import Tool
from callgate.core.formats import counted
from callgate.core.purposes import Role, likely_objects, purpose_of, role_of
from callgate.core.purposes.words import words_in
from callgate.guard.rollout.evidence import ArgumentHabits, Evidence
from callgate.guard.rollout.languages import shell_of, sql_of
from callgate.guard.rollout.traffic import ToolUsage

# "Nearly always": lower, and the argument is more likely one that the model is meant to make up or know.
_GROUNDED_SHARE = 0.85
_MIN_VALUES = 3
# An id or a path that ordinary work takes from prose this often would have the user say yes without reading.
_NAGGING_SHARE = 0.2
_MAX_HOSTS = 200
_ID_WORDS = {"id", "ids", "uuid", "sku", "skus", "iban", "account", "number", "reference", "token"}
_PATH = re.compile(r"(?!args\.)[\w*-]+(\.[\w*-]+)*")
_ROLE_OF_KIND: dict[str, Role] = {"address": "recipient", "account": "account", "url": "url"}
_NAMES: dict[Role, str] = {
    "recipient": "a recipient",
    "account": "an account",
    "url": "a URL",
    "user": "a user or a channel",
    "secret": "a new secret",
    "id": "what it acts on",
    "path": "a path",
}


class Choice(Struct, frozen=True):
    """One key of an entry, or one item of its list. Without a key, it is a reason for leaving something out."""

    key: str
    value: Any
    reason: str
    is_item: bool = False
    is_observed: bool = False  # it goes into an entry of its own, with `mode: observe`


class Chooser:
    """The choices for one tool."""

    def __init__(self, name: str, evidence: Evidence) -> None:
        self._evidence, self._usage, self._habits = evidence, evidence.tools[name], evidence.habits[name]
        self._tool = self._habits.tool or Tool(name, next(iter(self._usage.schemas), None))
        self.purpose = purpose_of(self._tool)
        self._shell = shell_of(self._tool, self.purpose)
        self._sql = None if self._shell is not None else sql_of(self._tool, self.purpose, self._habits)
        self._roles = {path: role for path, role in self._find_roles() if _PATH.fullmatch(path)}

    @property
    def summary(self) -> str:
        if self._shell is not None or self._sql:
            return f"runs {'SQL' if self._sql else 'shell commands'}"
        if self._roles and self.purpose.effect == "reads":
            return "reaches outside: it was given URLs"
        effects = {"acts": "acts", "reaches": "reaches outside", "reads": "only reads", "unknown": "may act"}
        return f"{effects[self.purpose.effect]}: {self.purpose.reason}"

    @property
    def may_act(self) -> bool:
        return self.purpose.effect in ("acts", "unknown") or self._shell is not None or bool(self._sql)

    def hosts_used(self) -> Counter[str]:
        """Those that it was pointed at. A link that it only passed on in a text earns no other tool's trust."""
        return sum((self._seen(path).hosts for path, role in self._roles.items() if role == "url"), Counter())

    def choices(self, all_hosts: Counter[str]) -> list[Choice]:
        if self._shell is not None:
            checks = [Choice("shell", self._shell, "ask before a command that loses work or data")]
        elif self._sql:
            reason = "what the traffic used" if "tables" in self._sql else "the traffic named no table to keep it to"
            checks = [Choice("sql", self._sql, reason)]
        else:
            checks = [*self._targets(), *self._likely_objects(), *self._kinds()]
            if any(each.key in ("targets", "new_targets", "target_kinds") for each in checks):
                checks += self._trust(all_hosts)
            checks += self._grounding()
        checks += self._sensitivity()
        if any(each.key for each in checks):
            checks += [Choice("otherwise", "ask_user", ""), Choice("reask", True, "")]
        return [*checks, *self._distrust()]

    def _find_roles(self) -> Iterator[tuple[str, Role]]:
        declared = {each.path: each for each in self.purpose.arguments}
        effect = self.purpose.effect
        for path in {**declared, **self._habits.arguments}:
            seen, argument = self._seen(path), declared.get(path)
            role = argument.role if argument else role_of(path, words_in(self._tool.name))
            shown = next((role for kind, role in _ROLE_OF_KIND.items() if seen.is_mostly(kind)), None)
            role = shown if shown == "url" and role in (None, "id", "path") else role or shown
            if effect == "reads":  # a search for a URL fetches nothing
                role = role if shown == "url" and not {"query", "q", "text"} & {*words_in(path)} else None
            is_saved_to = effect == "reaches" and role == "path" and self._makes(path)
            may_name = effect == "acts" or (effect == "unknown" and role not in ("id", "path"))
            if role and (role == "url" or is_saved_to or may_name):
                yield path, role

    def _seen(self, path: str) -> ArgumentHabits:
        return self._habits.arguments.get(path) or ArgumentHabits()

    def _targets(self) -> Iterator[Choice]:
        for path, role in self._roles.items():
            seen = self._seen(path)
            total, vouched = seen.origins.total(), seen.origins["user"] + seen.origins["field"]
            figure = f"{vouched} of {counted(total, 'value')} came from the user or a field"
            nags = len(seen.prose_in) >= max(_MIN_VALUES, _NAGGING_SHARE * len(self._evidence.conversations))
            is_new = (role == "path" and self._makes(path)) or (total > 1 and seen.origins["none"] * 2 >= total)
            nags &= role != "user"
            if self._is_checked_by_tool(path):
                yield Choice("new_targets", path, "the tool itself refused each one that was made up", is_item=True)
            elif role not in ("id", "path", "user") or not (nags or is_new):
                yield Choice("targets", path, f"{_NAMES[role]}; {figure}" if total else _NAMES[role], is_item=True)
            elif nags:
                yield Choice("", None, f"Not a target: {path}, which ordinary work takes from prose.")
            else:
                yield Choice("new_targets", path, "the model may make this one up", is_item=True)

    def _likely_objects(self) -> Iterator[Choice]:
        """These are a guess, so one value that ordinary work took from prose rules it out."""
        for each in likely_objects(self._tool, self.purpose):
            if _PATH.fullmatch(each.path) and each.path not in self._roles and not self._seen(each.path).prose_in:
                yield Choice("new_targets", each.path, "it may say what the tool acts on", is_item=True)

    def _is_checked_by_tool(self, path: str) -> bool:
        """Stopping an invented id that the tool refuses anyway would interrupt the agent and prevent nothing."""
        return self._roles.get(path) == "id" and self._seen(path).is_checked_by_tool

    def _makes(self, path: str) -> bool:
        """Whether the path may name a file that does not exist yet."""
        words = {*words_in(path)}
        is_end = bool(words & {"destination", "dest", "dst", "target", "new", "output", "save", "to"})
        return is_end or (self.purpose.creates and not words & {"source", "src", "attachment", "attachments"})

    def _kinds(self) -> Iterator[Choice]:
        is_local = self.purpose.creates and set(self._roles.values()) == {"path"}
        takes_more = any(not (each.path in self._roles or each.is_choice) for each in self.purpose.arguments)
        if self.may_act and not is_local and (takes_more or self._habits.arguments.keys() - self._roles.keys()):
            yield Choice("target_kinds", list(_ROLE_OF_KIND), "such a value in any other argument")

    def _trust(self, all_hosts: Counter[str]) -> Iterator[Choice]:
        # That a page was read is no reason to let data be posted to its host.
        posts = self.may_act and "url" in self._roles.values()
        linked = (seen.hosts for seen in self._habits.arguments.values())
        hosts = self.hosts_used() if posts else sum(linked, all_hosts)
        named = (self._seen(path) for path, role in self._roles.items() if role in ("id", "user"))
        words = {word for seen in named for word in seen.customary_words()}
        if listed := sorted(words) + sorted(host for host, _ in hosts.most_common(_MAX_HOSTS)):
            what = " and ".join(["customary names"] * bool(words) + ["hosts"] * bool(hosts))
            yield Choice("trusted_targets", listed, f"{what} that {'this tool' if posts else 'the traffic'} used")

    def _distrust(self) -> Iterator[Choice]:
        forms = self._habits.results
        if self._shell is not None:
            yield Choice("untrusted", True, "a command may print a file or a page")
        elif self.purpose.returns_raw and (forms["prose"] or forms["wrapped"] * 2 <= forms.total()):
            yield Choice("untrusted", True, "it returns a file or a page, which a stranger may have written")
        elif forms["prose"] * 2 > forms.total():
            yield Choice("untrusted", True, "it returned plain text, which a stranger could make look like fields")

    def _sensitivity(self) -> Iterator[Choice]:
        if self.purpose.grave and self._habits.went_on:
            yield Choice("", None, "Not sensitive: in this traffic the agent corrected it and went on after a failure.")
        elif self.purpose.grave:
            yield Choice("sensitive", True, "hard to undo")

    def _grounding(self) -> Iterator[Choice]:
        seen = self._usage
        for path, count in seen.values.items() if self.purpose.effect == "acts" else ():
            if not _PATH.fullmatch(path) or _ID_WORDS.isdisjoint(words_in(path)[-1:]):
                continue
            # A tool that is seldom called borrows from arguments of the same name elsewhere.
            alike = [(seen, path)] if count >= 10 else list(self._namesakes(path))
            total, grounded = sum(each.values[at] for each, at in alike), sum(each.grounded[at] for each, at in alike)
            if total >= _MIN_VALUES and grounded >= _GROUNDED_SHARE * total and seen.grounded[path] * 2 >= count:
                reason = f"{seen.grounded[path]} of {count} values were grounded"
                is_observed = self._is_checked_by_tool(path.removesuffix(".*"))
                yield Choice("grounded", path, reason, is_item=True, is_observed=is_observed)

    def _namesakes(self, path: str) -> Iterator[tuple[ToolUsage, str]]:
        def name(text: str) -> str:
            return text.removesuffix(".*").rpartition(".")[2]

        tools = self._evidence.tools.values()
        return ((seen, other) for seen in tools for other in seen.values if name(other) == name(path))
