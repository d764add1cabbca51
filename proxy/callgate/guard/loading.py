"""A policy file as a `Policy`. Whatever could silently weaken it is refused here, with its line."""

import hashlib
import os
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from callgate.core import bundled, schemas, strictjson, yamlfile
from callgate.core.exchanges import PolicyStamp
from callgate.core.verdicts import Mode
from callgate.core.yamlfile import Location, YamlFile
from callgate.guard.expressions import Expression, ExpressionError, Scope, check_name
from callgate.guard.names import Glob, is_glob
from callgate.guard.policy import (
    ASKED,
    Approver,
    AskSettings,
    Policy,
    PolicyEntry,
    Reviewer,
    Rule,
    SqlLimits,
    TargetLimits,
)
from callgate.guard.registered import locate_doubt, schema_error

if TYPE_CHECKING:
    from callgate.guard.shell.policy import ShellPolicy

_CHOICES = ("on_block", "block_message", "repair", "undeclared_arguments", "unlisted_tools", "leaked_calls")
_TARGET_KEYS = ("targets", "new_targets", "target_kinds")
_COUNTS = ("max_reasks", "max_failed_repeats")
_NOT_A_PATH = re.compile(r"^[/$.]|\.$|\.\.|[\[\],]|^args\.|^\s|\s$")


def load_policy(name: str | None = None, mode: Mode | None = None, max_depth: int = strictjson.MAX_DEPTH) -> Policy:
    """Reads a policy by its file or its bundled name, or gives the defaults. `mode` overrides the file's."""
    if name is None:
        mode = mode or "enforce"
        stamp = PolicyStamp(_digest([{}, mode]), "default", mode, content=_content({"mode": mode}))
        return Policy(stamp, mode, max_depth=max_depth)
    return replace(build_policy(read_policy(name), mode), max_depth=max_depth)


def read_policy(name: str) -> YamlFile:
    return yamlfile.load(bundled.locate(name, "policies", "policy"), yamlfile.published_schema("guard", "policy"))


def build_policy(document: YamlFile, mode: Mode | None = None) -> Policy:
    data = document.data
    reader = _EntryReader(document)
    entries = tuple(reader.entry(name, given or {}) for name, given in (data.get("tools") or {}).items())
    written_mode = data.get("mode", "enforce")
    mode = mode or written_mode
    strict = data.get("unlisted_tools") == "block" or any(entry.protects for entry in entries)
    digest = _digest([data, mode, *(each.data for each in reader.schema_files)])
    redact = tuple(pattern.pattern for pattern in _patterns(document, data, "redact"))
    settings: dict[str, Any] = {key: data[key] for key in _CHOICES if key in data}
    settings |= {key: int(data[key]) for key in _COUNTS if key in data}
    schemas = {each.path.name: _digest(each.data) for each in reader.schema_files}
    content = _content({**data, "mode": mode, **({"schema files": schemas} if schemas else {})})
    name = strictjson.well_formed(document.path.stem)
    return Policy(
        PolicyStamp(digest, name, mode, data.get("record", "full"), redact, content),
        mode,
        failure_patterns=tuple(_patterns(document, data, "failure_patterns")),
        ask=_ask_settings(document, data.get("ask") or {}),
        reviewer=_reviewer(document, data["reviewer"]) if "reviewer" in data else None,
        entries=entries,
        restrictive=strict and mode == "enforce",
        disarmed=strict and mode == "observe" and written_mode == "enforce",
        files=(document.path, *(each.path for each in reader.schema_files)),
        **settings,
    )


def _content(settings: object) -> bytes:
    return zlib.compress(strictjson.encode(settings))


def _digest(content: object) -> str:
    return hashlib.sha256(strictjson.encode(content)).hexdigest()[:12]


def _ask_settings(document: YamlFile, given: Mapping[str, Any]) -> AskSettings:
    _check_variable(document, given, ("ask", "notify_url_env"), "SLACK_WEBHOOK_URL")
    patterns = _patterns(document, given, "ask", "yes_patterns", flags=re.IGNORECASE)
    settings: dict[str, Any] = {**given, "yes_patterns": tuple(patterns)}
    return AskSettings(**settings)


def _reviewer(document: YamlFile, given: Mapping[str, Any]) -> Reviewer:
    _check_address(document, given, ("reviewer",), "key_env")
    _check_variable(document, given, ("reviewer", "key_env"), "REVIEW_KEY")
    if urlsplit(given["url"]).path.rstrip("/").endswith("/chat/completions"):
        raise document.error(["reviewer", "url"], "`url` is the base URL; leave out `/chat/completions`")
    return Reviewer(**given)


def _check_address(document: YamlFile, given: Mapping[str, Any], where: Location, secret_key: str) -> None:
    try:
        url = urlsplit(given["url"])
        usable = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise document.error([*where, "url"], "`url` must be an http:// or https:// address")
    if "@" in url.netloc:
        message = f"`url` cannot hold a user or a password, which would not be sent; use `{secret_key}`"
        raise document.error([*where, "url"], message)


def _check_variable(document: YamlFile, given: Mapping[str, Any], where: Location, example: str) -> None:
    key = str(where[-1])
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", given.get(key, "_")):
        raise document.error(where, f"`{key}` takes the bare name of an environment variable, such as {example}")


def _patterns(document: YamlFile, given: Mapping[str, Any], *where: str, flags: int = 0) -> Iterator[re.Pattern[str]]:
    for index, text in enumerate(given.get(where[-1], ())):
        if posix := re.search(r"\[:[a-z]+:\]", text):
            raise document.error(
                [*where, index], f"Python's patterns have no `{posix[0]}`; use `\\d`, `\\w` or a range"
            )
        try:
            pattern = re.compile(text, flags)
        except (re.error, OverflowError, RecursionError) as error:
            raise document.error([*where, index], f"`{text}` is not a regular expression: {error}") from None
        if "\b" in text:
            raise document.error([*where, index], "in double quotes `\\b` is a backspace; use single quotes")
        if any(not found[0] for sample in ("", "a 1") for found in pattern.finditer(sample)):
            raise document.error([*where, index], f"`{text}` matches empty text, and so everything; use `+` for `*`")
        yield pattern


class _EntryReader:
    def __init__(self, document: YamlFile) -> None:
        self._document = document
        self.schema_files: list[YamlFile] = []
        self._named: dict[str, str] = {}
        for name, source in (document.data.get("expressions") or {}).items():
            self._define(name, source if isinstance(source, str) else strictjson.dumps(source))

    def _define(self, name: str, source: str) -> None:
        """A named expression may use those above it, so none can use itself."""
        where = ("expressions", name)
        try:
            check_name(name)
        except ExpressionError as error:
            raise self._document.error(where, str(error)) from None
        self._expression(source, "name", where)
        self._named[name] = source

    def entry(self, name: str, given: Mapping[str, Any]) -> PolicyEntry:
        where = ("tools", name)
        enforced = given.get("mode") != "observe"
        test = given.get("succeeds_if")
        return PolicyEntry(
            self._glob(name, where),
            enforced,
            deny=given.get("deny", False),
            sensitive=given.get("sensitive", False),
            reask=given.get("reask"),
            schema=self._schema(given["schema"], (*where, "schema")) if "schema" in given else None,
            succeeds_if=self._expression(test, "result", (*where, "succeeds_if")) if test else None,
            rules=tuple(self._rules(name, given.get("rules", ()), enforced, given.get("otherwise"))),
            grounded=self._paths(given.get("grounded", ()), (*where, "grounded")),
            from_user=self._paths(given.get("from_user", ()), (*where, "from_user")),
            after=tuple(self._glob(each, (*where, "after")) for each in given.get("after", ())),
            max_calls=int(given["max_calls"]) if "max_calls" in given else None,
            sql=self._sql(given["sql"] or {}, (*where, "sql")) if "sql" in given else None,
            approver=self._approver(given["approver"], (*where, "approver")) if "approver" in given else None,
            otherwise=ASKED.get(given.get("otherwise")),
            review=self._review(given["review"], (*where, "review")) if "review" in given else "",
            always=ASKED.get(given.get("always")),
            shell=self._shell(given["shell"], (*where, "shell")) if "shell" in given else None,
            targets=self._targets(given, where) if any(map(given.get, _TARGET_KEYS)) else None,
            untrusted=given.get("untrusted", False),
        )

    def _targets(self, given: Mapping[str, Any], where: Location) -> TargetLimits:
        from callgate.guard.targets import judging, trust  # noqa: F401  no request should wait for the import

        trusted = []
        for index, text in enumerate(given.get("trusted_targets", ())):
            try:
                trusted.append(trust.Trusted(str(text)))
            except ValueError as error:
                raise self._document.error([*where, "trusted_targets", index], str(error)) from None
        sources = tuple(self._glob(each, (*where, "targets_from")) for each in given.get("targets_from", ()))
        return TargetLimits(
            self._paths(given.get("targets", ()), (*where, "targets")),
            self._paths(given.get("new_targets", ()), (*where, "new_targets")),
            tuple(given.get("target_kinds", ())),
            tuple(trusted),
            sources if "targets_from" in given else None,
        )

    def _shell(self, given: Mapping[str, Any], where: Location) -> "ShellPolicy":
        from callgate.guard.shell.policy import load_shell

        return load_shell(given, self._document, where)

    def _review(self, rule: str, where: Location) -> str:
        if "reviewer" not in self._document.data:
            example = 'reviewer: {url: "https://api.openai.com/v1", model: NAME, key_env: REVIEW_KEY}'
            raise self._document.error(where, f"`review` needs a model to judge it; add at the top level `{example}`")
        if not rule.strip():
            raise self._document.error(where, "`review` is blank; write the rule in plain words")
        return rule.strip()

    def _glob(self, text: str, where: Location) -> Glob:
        if not is_glob(text):
            hint = "give one name, in which `*` stands for any text and `?` for one character"
            raise self._document.error(where, f"`{text}` is neither a tool's name nor a glob; {hint}")
        return Glob(text)

    def _paths(self, paths: Sequence[str], where: Location) -> tuple[str, ...]:
        for index, path in enumerate(paths):
            if _NOT_A_PATH.search(path) or not path.isprintable():
                message = f"`{path}` is not an argument's path; write it like `order_id` or `items.*.sku`"
                raise self._document.error([*where, index], message)
        return tuple(paths)

    def _expression(self, source: str, scope: Scope, where: Location) -> Expression:
        try:
            return Expression(source, scope, {} if scope == "result" else self._named)
        except ExpressionError as error:
            in_rules = "`args`, `tool`, `now`, `commands`, `results`, `calls` and `user_messages`"
            named = f"the `expressions`{' above it' if scope == 'name' else ''}"
            known = "`result`" if scope == "result" else in_rules
            if scope != "result" and self._document.data.get("expressions"):
                known = f"{named}, {known}"
            hint = f"; it can use {known}" if "undeclared reference" in str(error) else ""
            raise self._document.error(where, f"`{where[-1]}` is not valid CEL: {error}{hint}") from None

    def _rules(
        self, name: str, rules: Sequence[Mapping[str, Any]], enforced: bool, otherwise: str | None
    ) -> Iterator[Rule]:
        seen = set()
        for index, given in enumerate(rules):
            where = ("tools", name, "rules", index)
            rule_id = given.get("id", f"{name}#{index + 1}")
            if rule_id in seen:
                raise self._document.error([*where, "id"], f"another rule of this entry has the id `{rule_id}`")
            seen.add(rule_id)
            require = self._expression(given["require"], "rule", (*where, "require"))
            label = given.get("id") or f"`{strictjson.cut(' '.join(require.source.split()))}`"
            message = given.get("message") or f"the call breaks the rule {label}"
            is_enforced = given["mode"] == "enforce" if "mode" in given else enforced
            yield Rule(rule_id, require, message.strip(), is_enforced, ASKED.get(given.get("otherwise", otherwise)))

    def _schema(self, given: Any, where: Location) -> schemas.Schema:
        document = self._document
        if isinstance(given, str):
            path = document.path.parent / given
            if not os.path.isfile(path):
                raise document.error(where, f"there is no schema file {path}")
            document, where = yamlfile.load(path, {"type": "object", "minProperties": 1}), ()
            self.schema_files.append(document)
            given = document.data
        if error := schema_error(given):
            raise document.error([*where, *error[0]], error[1])
        schema = schemas.Schema(strictjson.encode(given), trusted=True)
        if schema.doubt:
            raise document.error(
                [*where, *locate_doubt(schema.doubt, given)], f"this schema cannot be used: {schema.doubt}"
            )
        return schema

    def _sql(self, given: Mapping[str, Any], where: Location) -> SqlLimits:
        from callgate.guard import sql

        dialect = given.get("dialect", "")
        if dialect and dialect not in sql.DIALECTS:
            message = f"`{dialect}` is not a dialect; use one of {', '.join(sql.DIALECTS)}"
            raise self._document.error([*where, "dialect"], message)
        sql.read("SELECT 1", dialect, schemas.Budget())  # loads the dialect, which no request should wait for
        return SqlLimits(
            self._paths([given["argument"]] if "argument" in given else sql.ARGUMENTS, (*where, "argument")),
            dialect,
            tuple(given.get("statements", ["select"])),
            tuple(given["tables"]) if "tables" in given else None,
            tuple(given.get("functions", ())),
        )

    def _approver(self, given: Mapping[str, Any], where: Location) -> Approver:
        _check_address(self._document, given, where, "token_env")
        _check_variable(self._document, given, (*where, "token_env"), "APPROVER_TOKEN")
        when = self._expression(given["when"], "rule", (*where, "when")) if "when" in given else None
        return Approver(**{**given, "when": when})
