"""Which requests a fault hits, and which conversation each belongs to."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import wire
from tests.support.upstream import Scripted

WEATHER_ONLY = {"get_weather": wire.TOOLS["get_weather"]}
ONCE = {"kind": "server_error", "when": {"times": 1}}


def statuses_by_prompt(rig, prompts, run="r-1", workers=1):
    def play(prompt):
        body, statuses = wire.request("chat", prompt=prompt), []
        while 200 not in statuses:
            statuses.append(rig.send("chat", body, run=run).status)
        return prompt, statuses

    with ThreadPoolExecutor(workers) as pool:
        return dict(pool.map(play, prompts))


def test_chance_depends_on_seed_and_run_but_not_on_order_or_concurrency(chaos):
    fault, prompts = {"kind": "server_error", "when": {"probability": 0.5}}, [f"Task {n}" for n in range(40)]
    expected = statuses_by_prompt(chaos("mock", fault, seed=7), prompts)
    assert 10 < sum(statuses == [200] for statuses in expected.values()) < 30
    shuffled = random.Random(1).sample(prompts, len(prompts))
    assert statuses_by_prompt(chaos("mock", fault, seed=7), shuffled, workers=8) == expected
    assert statuses_by_prompt(chaos("mock", fault, seed=8), prompts) != expected
    assert statuses_by_prompt(chaos("mock", fault, seed=7), prompts, run="r-2") != expected


def test_a_model_fault_makes_the_same_choice_every_time(chaos):
    trip = {"properties": {name: {"type": "string"} for name in "abcd"}, "required": list("abcd")}

    def notes():
        rig = chaos("mock", {"kind": "wrong_type"})
        for number in range(12):
            rig.send("chat", wire.request("chat", tools={"trip": trip}, prompt=f"Task {number}"))
        return [recovery.reason for recovery in rig.recoveries]

    assert len(set(first := notes())) > 1
    assert notes() == first


@pytest.mark.parametrize("dialect", wire.DIALECTS)
def test_times_counts_over_a_conversation_and_starts_again_with_the_next(chaos, dialect):
    rig = chaos("mock", ONCE)
    for _ in range(2):
        talk = rig.talk(dialect)
        assert talk.ask().status == 500
        talk.finish()
    names = [exchange.tracked_conversation_id for exchange in rig.exchanges]
    assert names == [names[0]] * 3 + [names[3]] * 3
    assert names[0] != names[3]


def test_runs_and_the_header_tell_identical_conversations_apart(chaos):
    talk = chaos("mock", ONCE).talk()
    labels = [
        {"run": "a"},
        {"run": "b"},
        {"conversation": "x"},
        {"conversation": "y"},
        {"conversation": "y", "run": "a"},
    ]
    assert [talk.ask(**label).status for label in labels * 2] == [500] * 5 + [200] * 5


def test_a_trimmed_history_under_a_changing_system_prompt_is_one_conversation(chaos, upstream):
    upstream.play(lambda _: wire.reply("chat", wire.WEATHER).replace(b"call_", b"call_x7Qp"))
    rig = chaos(upstream.url, {"kind": "tool_error", "when": {"times": 1}})
    talk = rig.talk()
    for minute in range(5):
        talk.step()
        talk.history[:] = [{"role": "system", "content": f"It is 9:0{minute}."}, *talk.history[-2:]]
    assert len({exchange.tracked_conversation_id for exchange in rig.exchanges}) == 1
    assert len(rig.recoveries) == 1


def test_turn_model_and_tool_narrow_a_fault(chaos):
    rig = chaos(
        "mock",
        {"kind": "latency", "delay_s": 0.001, "when": {"turn": [2], "model": "GPT-*"}},
        {"kind": "latency", "delay_s": 0.001, "when": {"tool": "transfer"}},
        {"kind": "tool_empty", "when": {"tool": ["get_*", "nothing"]}},
    )
    rig.talk(model="gpt-5").finish()
    rig.talk(model="other", tools=WEATHER_ONLY).finish()
    fired = [[one.kind for one in exchange.injections] for exchange in rig.exchanges]
    # The mock tries a useless result's call once more.
    assert fired == [[], ["latency", "latency", "tool_empty"], ["tool_empty"], [], ["tool_empty"], ["tool_empty"]]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"kind": "rate_limit", "when": {"model": "gpt-*"}}, "no matching model"),
        ({"kind": "rate_limit", "when": {"turn": 9}}, "no conversation reached turn 9"),
        ({"kind": "rate_limit", "when": {"probability": 0}}, "probability of 0"),
        ({"kind": "tool_error", "when": {"tool": "refund"}}, "no matching tool: none named refund"),
        ({"kind": "invented_enum"}, "no matching tool: it needs a call to a tool with an enum"),
    ],
)
def test_a_fault_that_never_fired_says_why(chaos, fault, reason):
    rig = chaos("mock", fault)
    assert "no traffic" in rig.injector.unfired()[0][1]
    rig.talk(tools=WEATHER_ONLY).finish()
    assert reason in rig.injector.unfired()[0][1]


@pytest.mark.parametrize("mode", ["observe", "enforce"])
def test_a_true_failure_is_passed_on_and_the_fault_waits_for_a_sound_reply(chaos, upstream, mode):
    upstream.play(Scripted([b'{"error": "real"}'], 503), wire.reply("chat", text="Hello."))
    rig = chaos(upstream.url, {"kind": "stream_cut", "when": {"times": 1}}, mode=mode)
    talk = rig.talk()
    assert (talk.ask().body, talk.ask().whole, talk.ask().whole) == (b'{"error": "real"}', False, True)
    assert [exchange.failure and exchange.failure.blame for exchange in rig.exchanges] == ["upstream", "fault", None]


def test_no_half_of_a_blocked_call_reaches_the_client(chaos, upstream):
    upstream.play(wire.reply("chat", wire.TRANSFER, stream=True))
    rig = chaos(upstream.url, {"kind": "stream_cut"}, mode="enforce", policy={"tools": {"transfer": {"deny": True}}})
    assert rig.talk(stream=True).ask().status == 422
    assert rig.recoveries == []
