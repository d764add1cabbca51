"""End users: how they are stored, found and erased."""

import json
from contextlib import closing
from pathlib import Path

import pytest

from callgate.core.exchanges import PolicyStamp
from callgate.core.http import HttpRequest
from callgate.recording.engines import connect, sqlite
from callgate.recording.store import open_store
from callgate.recording.writing.batch import write_all
from tests.recording.samples import assistant, body_of, call, exchange, user

ADA = "ada-7731@example.org"


def hers(number):
    first = [user(f"zebrafinch {number}")]
    naming = [{"user": ADA}, {"safety_identifier": "h4sh", "user": ADA}, {"metadata": {"user_id": ADA}}][number % 3]
    yield exchange(body_of(first, **naming), f"Yes {number}?")
    later = [*first, assistant(f"Yes {number}?"), user("zebrafinch again")]
    yield exchange(later, "", calls=[call('{"city": "zebrafinch"}', call_id=f"call_{number}")])


def stored_bytes(target):
    if "://" not in target:
        return b"".join(file.read_bytes() for file in Path(target).parent.glob(Path(target).name + "*"))
    with open_store(target, write=True) as store:
        store.rows("checkpoint")
        sql = (
            "select pg_read_binary_file(pg_relation_filepath(oid)) from pg_class"
            " where oid >= 16384 and pg_relation_filepath(oid) is not null"
        )
        return b"".join(bytes(data) for (data,) in store.rows(sql))


def test_pruning_a_user_leaves_none_of_their_bytes(database, callgate_here):
    target = str(database)
    entries = []
    for number in range(300):
        entries += [*hers(number), exchange(body_of([user(f"kingfisher {number}")], user=f"{ADA[:3]}-{number}"))]
    embedding = HttpRequest("POST", "/v1/embeddings", "", [], json.dumps({"input": "zebrafinch", "user": ADA}).encode())
    entries.append(exchange(request=embedding))
    write_all(target, entries)
    assert all(trace in stored_bytes(target) for trace in (b"zebrafinch", ADA.encode()))
    with open_store(target) as store:
        assert store.value("select count(*) from exchanges where end_user = ?", [ADA]) == 201
    for flags in (["--dry-run"], []):
        assert (
            json.loads(callgate_here("log", "prune", "--db", target, "--user", ADA, "--json", *flags))["exchanges"]
            == 601
        )
    left = stored_bytes(target)
    assert [left.count(trace) for trace in (b"zebrafinch", ADA.encode(), b"h4sh")] == [0, 0, 0]
    with open_store(target) as store:
        assert len(store.search("kingfisher", 1000)) == 300


@pytest.mark.parametrize("privacy", [{"record": "metadata"}, {"redact": (r"\S+@example\.org",)}])
def test_a_hidden_id_is_a_keyed_hash_that_can_still_be_pruned(tmp_path, callgate_here, privacy):
    db, policy = str(tmp_path / "r.db"), PolicyStamp("id", "private", **privacy)
    write_all(db, [exchange(body_of([user("hi")], user=one), policy=policy) for one in (ADA, "bob")])
    assert ADA.encode() not in stored_bytes(db)
    key = Path(f"{db}.key").rename(tmp_path / "elsewhere")
    assert "Deleted 0" in callgate_here("log", "prune", "--db", db, "--user", ADA, statuses=(1, 2))
    key.rename(f"{db}.key")
    assert "Deleted 1 " in callgate_here("log", "prune", "--db", db, "--user", ADA)


def test_a_large_recording_is_rewritten_unless_that_would_lock_out_a_proxy(tmp_path, callgate_here, monkeypatch):
    monkeypatch.setattr(sqlite, "_QUICK_REWRITE_BYTES", 0)
    db = str(tmp_path / "r.db")
    write_all(db, hers(0))
    with closing(connect(db, "write")) as proxys:
        proxys.rows("select 1 from exchanges")
        assert "Deleted 2 " in callgate_here("log", "prune", "--db", db, "--user", ADA, statuses=(1, 2))
        callgate_here("log", "prune", "--db", db, "--user", ADA, "--lock")
    callgate_here("log", "prune", "--db", db, "--user", ADA)


def test_an_engine_knows_of_another_connection(database):
    with closing(connect(str(database), "create")) as first, closing(connect(str(database), "write")) as second:
        assert not first.is_alone()
        with second.writing(wait_s=0.1):  # asking has left no lock behind
            assert second.rows("update recording set unswept = 0 returning 1")


@pytest.mark.parametrize("redact", [(), (r"\d+",), (r"\S+@example\.org",)])
def test_a_user_is_found_in_requests_that_are_older_than_the_column(tmp_path, callgate_here, redact):
    db, policy = str(tmp_path / "r.db"), PolicyStamp("id", "private", redact=redact)
    write_all(db, [exchange(body_of([user("zebrafinch")], user=ADA), policy=policy)])
    write_all(db, [exchange(body_of([user("kingfisher")], user=ADA.replace("7731", "7732")), policy=policy)])
    with open_store(db, write=True) as store:  # as a migration leaves them
        store.rows("update exchanges set end_user = null")
        store.rows("delete from fingerprint_rows")
    write_all(db, hers(1))
    assert len(json.loads(callgate_here("log", "ls", "--db", db, "--user", ADA, "--json"))) == 3
    assert "Deleted 3 " in callgate_here("log", "prune", "--db", db, "--user", ADA)
    assert (b"zebrafinch" in stored_bytes(db), b"kingfisher" in stored_bytes(db)) == (False, True)
