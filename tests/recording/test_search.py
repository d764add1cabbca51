import json

from callgate.recording.store import open_store
from callgate.recording.writing.batch import write_all
from tests.recording.samples import assistant, body_of, call, exchange, refused, user

QUERIES = {
    "погода в Москве": "ru",
    "ПОГОДА москве": "ru",
    "еще": "ru",
    "退款": "zh",
    "申请退款": "zh",
    "款": "zh",
    "退": "zh",
    "a17": "zh",
    "STRASSE café": "de",
    "ord-1234": "call",
    "Казань": "call",
    "get_weather": "call",
    "ord-12*": "call",
    "second line": "result",
    "pirate": "system",
    "मौसम": "hi",
    "slow down": "error",
    '"ord" (1234)!': "call",
    "款退": None,
    "погода в Казани": None,
    "ord-12": None,
    "content": None,
    "a OR b NOT NEAR(c) x:y": None,
    "' & !*": None,
    "\0\ud800": None,
    "": None,
}


def test_search_ignores_case_in_any_script_and_takes_any_query(database):
    result = {"role": "tool", "tool_call_id": "c", "content": json.dumps({"log": "first\nsecond line"})}
    written = {
        "ru": exchange("Какая ещё «Погода» в Москве?"),
        "zh": exchange("hello", "我想为订单A17申请退款。"),
        "de": exchange("Straße, Cafe\u0301"),
        "hi": exchange("आज मौसम कैसा है"),
        "call": exchange(calls=[call(json.dumps({"id": "ORD-1234", "city": "Казань"}))]),
        "result": exchange([result]),
        "system": exchange(body_of([user("x")], "messages", system="Talk like a pirate. " * 5), dialect="messages"),
        "error": refused(),
        "huge": exchange("x" * 5000 + " " + " ".join(f"w{number}" for number in range(150_000))),
    }
    write_all(database, written.values())
    names = {one.id: name for name, one in written.items()}
    with open_store(database) as store:
        found = {query: [names[one] for one in store.search(query)] for query in QUERIES}
    assert found == {query: [name] if name else [] for query, name in QUERIES.items()}


def test_search_finds_where_words_were_new_and_the_latest_first(database):
    first, again = exchange("my parcel is lost", "sorry"), exchange("my parcel is lost", "oh")
    later = exchange([user("my parcel is lost"), assistant("sorry"), user("well?")])
    midway = exchange([user("an unseen start"), assistant("yes"), user("go on")])
    write_all(database, [first, later, again, midway])
    with open_store(database) as store:
        assert store.search("parcel") == [again.id, first.id]
        assert store.search("parcel", limit=1) == [again.id]
        assert store.search("unseen") == [midway.id]
