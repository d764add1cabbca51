from callgate.recording.store import open_store
from callgate.recording.writing import batch
from tests.recording.samples import assistant, body_of, exchange, prose, user


def test_more_conversations_than_the_cache_holds_still_read_back_share_content_and_are_found(database, monkeypatch):
    monkeypatch.setattr(batch, "_CACHE_BYTES", 150_000)
    monkeypatch.setattr(batch, "_DIRECT_BATCH_BYTES", 30_000)
    openings = [[user(prose(seed, 3000)), assistant("Go on.")] for seed in range(12)]
    again = user("zebra crossing")
    written = [exchange(body_of([*opening, again]), f"round {turn}") for turn in range(3) for opening in openings]
    batch.write_all(database, written)
    with open_store(database) as store:
        assert [store.load(one.id).request.body for one in written] == [one.request.body for one in written]
        assert store.value("select count(*) from pieces") < 2 * len(openings)
        assert set(store.search("zebra", 100)) == {one.id for one in written}
