"""Which exchanges a question is about, and the SQL that says so."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from callgate.recording.columns import AnyOf, all_of, listed
from callgate.recording.figures import FIGURES, KEYS, Figure, rows_from
from callgate.recording.store import Store


class Filter(Struct, frozen=True, kw_only=True):
    """Conditions on exchanges. Each must hold, for one of its values if it has several.

    `tool`, `verdict` and `code` must hold of one and the same call.
    """

    agent: AnyOf[str] = None
    run: AnyOf[str] = None
    model: AnyOf[str] = None
    tool: AnyOf[str] = None
    verdict: AnyOf[str] = None
    code: AnyOf[str] = None  # of a finding, of the exchange's error, or a fault's kind
    since: float | None = None  # Unix time
    until: float | None = None  # not included
    conversation_id: AnyOf[str] = None
    trace: AnyOf[str] = None
    user: AnyOf[str] = None  # an end user whom some request of its conversation named
    text: str | None = None  # words that must all occur in what the exchange added to its conversation
    failed: bool = False  # it has a finding or an error, or it ends a benchmark trial that did not pass
    failed_results: bool = False  # it brings a tool's failed result; `tool` then names that tool
    faulted: bool = False  # a fault was injected
    suite: AnyOf[str] = None  # these four choose benchmark trials
    level: AnyOf[int] = None
    case: AnyOf[str] = None
    trial: AnyOf[int] = None


EVERYTHING = Filter()


class Selection(Struct, frozen=True):
    """The rows behind one number: those of a figure that have these keys."""

    figure: str = "exchanges"  # in `FIGURES`
    keys: Mapping[str, str | None] = {}


EVERY_EXCHANGE = Selection()


class Sql(Struct, frozen=True):
    text: str
    params: tuple[object, ...] = ()

    def within(self, template: str) -> "Sql":
        return Sql(template.replace("{}", self.text), self.params)


def joined(word: str, parts: Iterable[Sql]) -> Sql:
    each = list(parts)
    text = f" {word} ".join(part.text for part in each) or "true"
    return Sql(text, tuple(param for part in each for param in part.params))


def given(tests: dict[str, Any]) -> list[Sql]:
    """Those of these one-parameter tests that have a value, as one. Empty if none has."""
    text, params = all_of(tests)
    return [Sql(text, params)] if text else []


def trial_tests(where: Filter) -> list[Sql]:
    """On `trials t`."""
    return given(
        {
            "t.suite = ?": where.suite,
            "t.level = ?": where.level,
            "t.case_id = ?": where.case,
            "t.number = ?": where.trial,
        }
    )


def condition(store: Store, where: Filter, window: tuple[int, int] | None = None, *, probing: bool = False) -> Sql:
    """On `exchanges e`. A window of `seq`, both ends included, narrows every table that it reads.

    Other tables are scanned once. With `probing` they are looked up for each exchange, which is quicker where
    the query's own tests leave few.
    """
    inside = [Sql("seq between ? and ?", window)] if window else []
    near = [Sql("seq = e.seq")] if probing else inside
    tests = [one.within("e.{}") for one in inside] + given(
        {
            "e.agent = ?": where.agent,
            "e.trace_id = ?": where.trace,
            "e.run = ?": where.run,
            "e.model = ?": where.model,
            "e.started_at >= ?": where.since,
            "e.started_at < ?": where.until,
            "e.conversation_id = ?": where.conversation_id,
        }
    )
    if listed(where.user):
        tests.append(Sql(*store.of_users(listed(where.user))))
    if of_trials := trial_tests(where):
        template = "(e.run, e.conversation_id) in (select t.run, t.conversation_id from trials t where {})"
        tests.append(joined("and", of_trials).within(template))
    if where.text is not None:
        matching, params = store.matching(where.text)
        found = joined("and", inside)
        tests.append(Sql(f"e.seq in (select seq from ({matching}) m where {found.text})", (*params, *found.params)))
    if where.faulted:
        tests.append(_among("fault_rows", near))
    if where.failed:
        tests.append(_failed(near))
    if where.failed_results:
        tests.append(_among("result_rows", [*near, Sql("failed = 1"), *given({"tool = ?": where.tool})]))
    return joined("and", tests + _of_calls(where, near))


def source(store: Store, where: Filter, figure: Figure, window: tuple[int, int], join: str = "") -> Sql:
    """The `from` and `where` clauses for a figure's rows under a filter. Both its count and its list use them.

    A filter's tool chooses calls, results and findings, and its code findings, not all that their exchanges have.
    """
    tests = [Sql(f"{rows_from(figure.table, join, window)} and {figure.test}")]
    if "tool" in KEYS[figure.table]:
        tests += given({"c.tool = ?": where.tool, "c.code = ?": where.code if figure.table == "finding_rows" else None})
        if not (where.verdict or where.code or where.failed_results):
            where = replace(where, tool=None)
    return joined("and", [*tests, condition(store, where, window, probing=figure.is_rare)])


def selected(store: Store, where: Filter, selection: Selection, window: tuple[int, int]) -> Sql:
    figure = FIGURES[selection.figure]
    keys = [
        Sql(f"{figure.key(name)} is null") if value is None else Sql(f"{figure.key(name)} = ?", (value,))
        for name, value in selection.keys.items()
    ]
    return joined("and", [source(store, where, figure, window), *keys])


def _among(table: str, tests: list[Sql]) -> Sql:
    return joined("and", tests).within(f"e.seq in (select seq from {table} where {{}})")


def _of_calls(where: Filter, near: list[Sql]) -> list[Sql]:
    tests = given({"tool = ?": None if where.failed_results else where.tool, "verdict = ?": where.verdict})
    if not (codes := given({"code = ?": where.code})):
        return [_among("call_rows", near + tests)] if tests else []
    coded = [*near, *codes]
    if tests:
        coded.append(joined("and", tests).within("exists (select 1 from call_rows c where c.id = f.call_id and {})"))
        return [_among("finding_rows f", coded)]
    ways = [
        *given({"e.error_code = ?": where.code}),
        _among("finding_rows", coded),
        _among("fault_rows", [*near, *given({"kind = ?": where.code})]),
    ]
    return [joined("or", ways).within("({})")]


def _failed(near: list[Sql]) -> Sql:
    ends_a_failed_trial = Sql(
        "e.seq in (select (select max(x.seq) from exchanges x"
        " where x.conversation_id = t.conversation_id and x.run = t.run) from trials t where coalesce(t.passed, 0) = 0)"
    )
    ways = [Sql("e.blame is not null or e.status >= 400"), _among("finding_rows", near), ends_a_failed_trial]
    return joined("or", ways).within("({})")
