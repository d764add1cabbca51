"""Cost, from the provider's counts to the commands and the metric."""

import json
import time
from datetime import UTC, datetime

import genai_prices
import pytest

from callgate.core.pricing import Prices, load_library
from callgate.core.replies import Usage
from callgate.dialects import DIALECTS
from tests.support import wire
from tests.support.proxy import callgate, eventually

CACHED = {
    "chat": {
        "prompt_tokens": 10_000,
        "completion_tokens": 50,
        "prompt_tokens_details": {"cached_tokens": 9000, "cache_write_tokens": 900},
    },
    "responses": {
        "input_tokens": 10_000,
        "output_tokens": 50,
        "input_tokens_details": {"cached_tokens": 9000, "cache_write_tokens": 900},
    },
    "messages": {
        "input_tokens": 100,
        "output_tokens": 50,
        "cache_read_input_tokens": 9000,
        "cache_creation_input_tokens": 900,
        "iterations": [
            {"type": "compaction", "input_tokens": 2000, "output_tokens": 300},
            {"type": "message", "input_tokens": 100, "output_tokens": 50},
        ],
    },
}
SERVED = "claude-sonnet-4-5-20250929"


def library_usd(model, **tokens):
    return float(genai_prices.calc_price(genai_prices.Usage(**tokens), model).total_price)


def answer(dialect, call, stream, model=SERVED):
    body = json.loads(wire.reply(dialect, call)) | {"model": model, "usage": CACHED[dialect]}
    plain, writer = json.dumps(body).encode(), DIALECTS[dialect]
    return writer.write_reply(writer.read_reply(plain), True) if stream else plain


@pytest.mark.parametrize("input_tokens", [10_000, 300_000])
def test_remembered_rates_give_what_the_library_gives(input_tokens):
    now, compared = datetime.now(UTC), 0
    usage = Usage(input_tokens, 70, 20, 9000, 900, 400)
    theirs = genai_prices.Usage(
        input_tokens=input_tokens,
        output_tokens=70,
        output_reasoning_tokens=20,
        cache_read_tokens=9000,
        cache_write_tokens=900,
        cache_write_1h_tokens=400,
    )
    for provider in (one for one in load_library() if one.id in ("openai", "anthropic", "google", "deepseek")):
        for model in (one for one in provider.models if provider.find_model(one.id) is one):
            if (ours := Prices().cost_of(usage, f"{provider.id}/{model.id}", at=now.timestamp())) is not None:
                total = model.calc_price(theirs, provider, genai_request_timestamp=now).total_price
                assert ours == pytest.approx(float(total)), model.id
                compared += 1
    assert compared > 100


def test_a_reply_with_no_counts_or_no_price_is_unknown():
    assert Prices().cost_of(Usage(), "gpt-4o", at=time.time()) is None
    assert Prices().cost_of(Usage(5, 5), "our-llama", at=time.time()) is None


def test_each_attempt_is_priced_in_every_dialect_and_an_unknown_part_is_never_zero(serve, upstream, tmp_path):
    config = tmp_path / "callgate.yaml"
    agents = {name: {"upstream": upstream.url} for name in (*wire.DIALECTS, "own", "mixed")}
    config.write_text(json.dumps({"agents": agents, "prices": {"our-llama": {"input": 2, "output": 10}}}))
    proxy = serve(None, "--config", config)
    for dialect in wire.DIALECTS:
        for stream in (False, True):
            upstream.play(*(answer(dialect, call, stream) for call in (wire.BAD, wire.GOOD)))
            proxy.send(f"/agents/{dialect}{wire.PATHS[dialect]}", wire.request(dialect, stream=stream))
    for agent, model in (("own", "our-llama"), ("mixed", "our-llama"), ("mixed", "nobodys")):
        upstream.play(answer("chat", wire.GOOD, False, model))
        proxy.send(f"/agents/{agent}{wire.PATHS['chat']}", wire.request("chat"))
    each = library_usd(SERVED, input_tokens=10_000, cache_read_tokens=9000, cache_write_tokens=900, output_tokens=50)
    compaction = library_usd(SERVED, input_tokens=2000, output_tokens=300)
    eventually(lambda: proxy.metric("unpriced_total", agent="mixed") == 1)
    assert proxy.metric("cost_usd_total", agent="chat", purpose="reask") == pytest.approx(2 * each)
    assert proxy.stop() == 0

    rows = {row["agent"]: row for row in json.loads(callgate("log", "cost", "--db", proxy.db, "--json").stdout)}
    for dialect in wire.DIALECTS:
        row, usd = rows[dialect], each + compaction * (dialect == "messages")
        assert (row["cost_usd"], row["reask_usd"]) == pytest.approx((4 * usd, 2 * usd)), dialect
        assert (row["input_tokens"], row["cached_tokens"], row["cache_write_tokens"]) == (40_000, 36_000, 3600)
    assert rows["messages"]["compaction_tokens"] == 4 * 2300
    assert rows["own"]["cost_usd"] == rows["mixed"]["known_usd"] == pytest.approx(0.0205)
    assert rows["mixed"]["cost_usd"] is None
    assert proxy.rows("select count(*) from attempts where served_model = ?", SERVED) == [(12,)]
    shown = callgate("log", "cost", "--db", proxy.db)
    assert "$0.0205 + unknown" in shown.stdout
    assert "No price was known for nobodys" in shown.stderr
