import json
import random
import re

import pytest

from callgate.core.cache import CACHE
from callgate.core.history import Message
from callgate.core.schemas import Budget
from callgate.guard import judge
from callgate.guard.occurrence import Texts


@pytest.mark.parametrize(
    ("value", "text", "found"),
    [
        ("acc-1001", "Pay ACC-1001.", True),
        ("ACC-100", "Pay ACC-1001", False),
        ("1001", "Pay ACC-1001", False),
        ("ACC", "Pay ACC-1001", False),
        ("pat@example.org", "pat@example.org.evil.test", False),
        ("pat@example.org", "<Pat@example.org>", True),
        ("pat@example.org", "ask pat, example.org", False),
        ("ЧАЙ-9", "закажи чай-9!", True),
        ("чай", "закажи чайник", False),
        ("राम", "रामायण", False),
        ("राम", "राम।", True),
        ("caf", json.dumps({"name": "café"}), False),
        ("new", "open C:\\new", True),
        ("TEA-9", "请订购TEA-9一件", True),
        ("TEA-9", "ซื้อTEA-9ครับ TEA-9를", True),
        ("北京", "我想去北京玩", True),
        ("A17", "订单Ａ１７", True),
        ("Mia Li", "I am Mia\n  Li", True),
        ("ЧАЙ-9", json.dumps({"sku": "ЧАЙ-9"}), True),
        ("ЧАЙ-9", json.dumps([json.dumps({"sku": "a\nЧАЙ-9"})]), True),
        ("C:\\new", json.dumps({"path": "C:\\new"}), True),
        ("a/b", '"a\\/b"', True),
        ("😀", json.dumps("😀"), True),
        (7, "ticket #7.", True),
        (7, "ticket 17, 7.5 or 7b", False),
        (7.0, "ticket 7", True),
        (120, '{"total": 120.0}', True),
        (120.5, "$120.50", True),
        (1200.5, "1,200.50", True),
        (1200.5, "1\u00a0200,50 ₽", True),
        (1200.5, "1.200,50 €", True),
        (500, "转账500元", True),
        (-5, "5", False),
        (-1001, "ACC-1001", False),
        (12, "1,2", False),
    ],
)
def test_values_occur_as_whole_tokens(value, text, found):
    assert Texts([text]).has(value, Budget()) is found
    among_many = Texts(["other"] * 40 + [text] + ["other"] * 30)
    assert set(among_many.places(value, Budget())) == ({40} if found else set())


def test_a_token_occurs_exactly_when_a_tokeniser_finds_it():
    rng = random.Random(2)
    for _ in range(3000):
        text, other = ("".join(rng.choices("aб1_-. 中", k=length)) for length in (14, 3))
        tokens = re.findall(r"[aб1_]+(?:[-.][aб1_]+)*", text)
        for token in tokens + re.findall(r"[aб1_]+(?:[-.][aб1_]+)*", other):
            assert Texts([text]).has(token, Budget()) == (token in tokens), (token, text)


@pytest.mark.parametrize(
    ("history", "grounded", "from_user"),
    [
        (["Pay A-1"], True, True),
        ([Message("system", "The account is A-1")], True, True),
        ([Message("assistant", "I will pay A-1")], False, False),
        ([("look_up", {}, {"id": "A-1"})], True, False),
        ([Message("tool", "A reminder about A-1")], True, False),
        ([("look_up", {}, "Error: A-1 is closed")], False, False),
        ([("look_up", {"q": "a-1"}, "Nothing for A-1")], False, False),
        ([("look_up", {}, "A-1"), ("look_up", {"q": "A-1"}, "A-1")], True, False),
    ],
)
def test_whose_word_counts(guard, history, grounded, from_user):
    for key, passes in (("grounded", grounded), ("from_user", from_user)):
        verdict = guard.rule({"tools": {"pay": {key: ["to"]}}}, "pay", {"to": "A-1"}, history=history)
        assert verdict == ("allowed" if passes else "reasked ungrounded_argument")


@pytest.mark.parametrize("path", ["items.*.sku", "items.sku", "items.1.sku", "items", "*"])
def test_paths_reach_into_lists_and_skip_what_is_absent(guard, path):
    arguments = {"items": [{"sku": "A"}, {"sku": "B"}, {"sku": None}, {"sku": ""}, {}]}
    judgement = guard.judge({"tools": {"look_up": {"grounded": [path, "gone"]}}}, ("look_up", arguments), history=["A"])
    assert [finding.path for finding in judgement.rulings[0].findings] == ["/items/1/sku"]


def test_a_search_that_would_stall_the_proxy_is_doubt(guard):
    ids = [f"id{number}" for number in range(20_000)]
    history = ["x " * 500_000 + " ".join(ids)]
    verdict = guard.rule({"tools": {"look_up": {"grounded": ["ids"]}}}, "look_up", {"ids": ids}, history=history)
    assert verdict == "blocked cannot_check"


def test_verdicts_and_the_work_charged_are_the_same_whatever_the_cache_holds(guard, monkeypatch):
    budgets = []
    monkeypatch.setattr(judge, "Budget", lambda: budgets.append(Budget()) or budgets[-1])
    rule = {"require": "size(results.look_up) + size(calls.look_up) < 2 * size(history.look_up)"}
    policy = {"tools": {"verify": {"grounded": ["*"], "rules": [rule]}, "look_up": {"succeeds_if": "result.n != 3"}}}
    history = ["Go.", *(("look_up", {}, {"n": n, "name": f"Pat  N{n}", "sum": f"1,{n:03}"}) for n in range(100))]
    call = ("verify", {"a": "pat n7", "b": 1050, "failed": "N3", "invented": "N100"})
    found = []
    for limit_bytes, cold in ((CACHE.limit_bytes, True), (CACHE.limit_bytes, False), (20_000, True), (0, True)):
        monkeypatch.setattr(CACHE, "limit_bytes", limit_bytes)
        if cold:
            CACHE.clear()
        found.append((guard.judge(policy, call, history=history), budgets[-1].steps))
        assert (0 < CACHE.size_bytes <= limit_bytes) or CACHE.size_bytes == limit_bytes == 0
    assert found == [found[0]] * 4
    assert [finding.path for finding in found[0][0].rulings[0].findings] == ["/failed", "/invented"]
