import msgspec
import pytest
from msgspec.structs import replace

from callgate.core.exchanges import Failure, PolicyStamp
from callgate.core.verdicts import Finding, Ruling
from callgate.recording import packing, records
from callgate.recording.engines import connect
from callgate.recording.privacy.censor import Censor
from callgate.recording.privacy.kept import censored
from callgate.recording.records import CORE_TYPES, Privacy, Record, classes_of
from callgate.recording.store import open_store
from callgate.recording.writing.batch import write_all
from tests.recording import format_1
from tests.recording.samples import call, exchange

NOT_STORED = {
    "Exchange.tracked_conversation_id",
    "HttpRequest.is_reask",
    "PolicyStamp.content",
    "PolicyStamp.redact",
    "Review.url",
}
SECRET = "hush@example.org"


@pytest.mark.parametrize("stored", CORE_TYPES)
def test_every_field_is_classed_for_privacy_or_left_out_on_purpose(stored):
    core = CORE_TYPES[stored]
    kept = {name for name in core.__struct_fields__ if f"{core.__name__}.{name}" not in NOT_STORED}
    assert set(classes_of(stored)) == kept


def test_no_default_changes_since_records_leave_them_out():
    defaults = {
        f"{stored.__name__}.{field.name}": field.default
        for stored in CORE_TYPES
        for field in msgspec.structs.fields(stored)
        if not field.required
    }
    assert {name: value for name, value in defaults.items() if value} == {
        "StoredAttempt.usage": records.StoredUsage(),
        "StoredCall.kind": "function",
        "StoredFinding.enforced": True,
        "StoredInjection.detail": "{}",
        "StoredPolicy.mode": "enforce",
        "StoredPolicy.record": "full",
        "StoredReview.usage": records.StoredUsage(),
    }


def test_a_field_with_no_class_is_refused():
    class Careless(Record, frozen=True):
        note: str | None = None

    with pytest.raises(TypeError, match=r"Careless\.note has no privacy class"):
        classes_of(Careless)


def filled(kind):
    """A record with the secret in every field that is not plain."""
    fields = {}
    for field in msgspec.inspect.type_info(kind).fields:
        privacy, held = classes_of(kind)[field.name], field.type
        if privacy is None:
            inner = filled(getattr(held, "item_type", getattr(held, "types", [held])[0]).cls)
            fields[field.name] = (inner,) if hasattr(held, "item_type") else inner
        else:
            special = {Privacy.PLAIN: "", Privacy.HEADERS: [("x", SECRET)], Privacy.BODY: SECRET.encode()}
            fields[field.name] = special.get(privacy, SECRET)
    return kind(**fields)


def test_redaction_reaches_every_field_that_is_not_plain():
    assert b"hush" not in packing.encode(censored(filled(records.StoredExchange), Censor([SECRET], b"key")))


def test_metadata_keeps_only_labels():
    kept = censored(filled(records.StoredExchange), Censor([], b"key"), metadata_only=True)
    unlabelled = replace(kept, model="", headers=(), request=replace(kept.request, path="", headers=()))
    [attempt], usage = kept.attempts, records.StoredUsage()  # an iteration names its model
    reviews = (replace(attempt.reviews[0], usage=usage),)
    unlabelled = replace(unlabelled, attempts=(replace(attempt, headers=(), model="", usage=usage, reviews=reviews),))
    assert kept.model == SECRET
    assert b"example" not in packing.encode(unlabelled)


def test_an_exchange_comes_back_from_its_stored_form():
    assert [records.from_stored(records.to_stored(one)) for one in format_1.EXCHANGES] == format_1.EXCHANGES


def test_codes_and_fields_that_this_version_does_not_know_are_no_damage(database, callgate_here):
    ruling = Ruling(replace(call(), kind="telepathic"), "postponed", (Finding("too_bold", "", "is too bold"),))
    failure, policy = Failure("weather", "storm"), PolicyStamp("id", "name", "dream")
    later = exchange(attempt={"rulings": (ruling,)}, failure=failure, policy=policy)
    write_all(database, [exchange(id=later.id)])
    stored = msgspec.to_builtins(records.to_stored(later), builtin_types=[bytes]) | {"added_later": 1}
    engine = connect(database, "write")
    engine.rows("update documents set data = ?", [packing.compress(packing.encode({"exchange": stored}))])
    engine.rows("update exchanges set blame = 'weather', error_code = 'storm', error_message = ''")
    engine.close()
    with open_store(database) as store:
        loaded = store.load(later.id)
    assert (loaded.attempts, loaded.failure, loaded.policy) == (later.attempts, failure, policy)
    assert "postponed" in callgate_here("log", "inspect", later.id, "--db", database)
    assert "weather storm" in callgate_here("log", "ls", "--db", database)
