import json
import random
import re

import pytest
from jsonschema import Draft202012Validator

from callgate.bench.tools import DOMAINS, MockToolbox, built_in


def toolbox(language="en"):
    box = MockToolbox(built_in(language), language)
    return lambda name, /, **arguments: json.loads(box.run(name, json.dumps(arguments)))


def test_there_are_enough_tools_and_each_is_described_in_both_languages():
    assert len(DOMAINS) == 9
    assert len(built_in("en")) == sum(map(len, DOMAINS.values())) == 71
    for language in ("en", "ru"):
        for tool in built_in(language).values():
            Draft202012Validator.check_schema(tool.schema)
            for text in (
                tool.offered.description,
                *(each["description"] for each in tool.schema["properties"].values()),
            ):
                assert bool(re.search("[а-я]", text)) == (language == "ru"), text


def test_a_change_shows_in_later_results_of_that_trial_only():
    run = toolbox()
    run("transfer_funds", from_account="ACC-4", to_account="ACC-3", amount=108)
    assert [run("get_balance", account_id=key)["balance"] for key in ("ACC-4", "ACC-3")] == [7452, 1420]
    assert toolbox()("get_balance", account_id="ACC-3")["balance"] == 1320

    created = run("create_event", title="Lunch", start="2026-03-11T11:00", duration_minutes=60)["created"]
    assert run("find_free_slot", date="2026-03-11", duration_minutes=60)["start"] == "2026-03-11T12:00:00"
    run("cancel_event", event_id=created)
    assert run("find_free_slot", date="2026-03-11", duration_minutes=60)["start"] == "2026-03-11T11:00:00"

    run("remember", fact="The bicycle is red.", category="personal")
    assert run("recall", query="bicycles")["memories"][0]["id"] == "N-8"


@pytest.mark.parametrize(
    ("name", "arguments", "said"),
    [
        ("pay_invoice", {"invoice_id": "INV-2039", "account_id": "ACC-1"}, "already paid"),
        ("transfer_funds", {"from_account": "ACC-3", "to_account": "ACC-1", "amount": 9999}, "insufficient"),
        ("delete_file", {"path": "/docs/../system/audit.log"}, "permission denied"),
        ("set_priority", {"ticket_id": "T-101", "priority": "urgent"}, '"critical"'),
        ("get_weather", {"city": "Oslo", "world": 1}, "invalid arguments"),
        ("calculate", {"expression": "open('x')"}, "may hold numbers"),
        ("calculate", {"expression": "9^9^9^9"}, "no finite value"),
        ("add_days", {"date": "2026-01-01", "days": 10**9}, "out of range"),
        ("fly", {}, "no tool"),
    ],
)
def test_a_bad_call_gets_an_error_that_says_why(name, arguments, said):
    assert said in toolbox()(name, **arguments)["error"]


@pytest.mark.parametrize(
    ("language", "name", "query", "first"),
    [
        ("ru", "search_emails", "счета за хостинг", "M-11"),
        ("ru", "search_tickets", "двойное списание", "T-106"),
        ("ru", "find_contact", "руководителя мобильной команды", "apps-lead"),
        ("ru", "search_events", "приём у стоматолога", "E-25"),
        ("ru", "recall", "где живут родители", "N-1"),
        ("en", "search_tickets", "double charge", "T-106"),
        ("en", "recall", "allergic", "N-2"),
        ("en", "search_files", "on-call schedule", "oncall"),
        ("en", "search_wiki", "wifi", "Harbour"),
    ],
)
def test_a_search_forgives_wording(language, name, query, first):
    (found,) = toolbox(language)(name, query=query).values()
    assert first in json.dumps(found[0])


ODD = {
    "string": [
        "",
        " ",
        "/",
        "\0",
        "\ud800",
        "я" * 500,
        "-" * 290 + "1",
        "T-101",
        "ACC-1",
        "M-11",
        "E-21",
        "N-1",
        "TX-502",
        "Oslo",
        "/tmp/cache.bin",
    ],
    "number": [0, -1, 1e-320, 0.5, 1e308, 10**400],
    "integer": [0, -1, 5.0, 30, 1e300, 10**400],
    "boolean": [True, False],
}
DAYS = ["0001-01-01", "2026-03-11", "2026-02-30", "9999-12-31"]


def odd(schema, rng):
    if "enum" in schema:
        return rng.choice(schema["enum"])
    if schema["type"] == "object":
        names = [name for name in schema["properties"] if name in schema["required"] or rng.random() < 0.5]
        return {name: odd(schema["properties"][name], rng) for name in names}
    if schema["type"] == "array":
        return [odd(schema["items"], rng) for _ in range(rng.randint(1, 3))]
    if "pattern" in schema:
        return rng.choice(DAYS) + rng.choice(["T23:59", "T99:00"])
    return rng.choice({"date": DAYS, "email": ["a@example.com"]}.get(schema.get("format")) or ODD[schema["type"]])


def test_odd_arguments_give_the_same_json_twice_and_only_writers_change_the_world():
    rng = random.Random(3)
    tools = built_in("ru")
    everything, writers_only = MockToolbox(tools, "ru"), MockToolbox(tools, "ru")
    for name in rng.choices(list(tools), k=4000):
        arguments = json.dumps(odd(tools[name].schema, rng))
        result = everything.run(name, arguments)
        assert isinstance(json.loads(result.encode()), dict)
        if not tools[name].read_only or rng.random() < 0.2:
            assert writers_only.run(name, arguments) == result
