"""Which tools a request has on offer once its history and its reply have had their say, and how each must be called."""

import json

import pytest

from callgate.core.calls import Call
from callgate.core.exchanges import Handover
from callgate.core.replies import Reply
from callgate.core.threads import Thread
from callgate.dialects import DIALECTS
from callgate.guard.judge import judge
from tests.support.in_process import policy_from

RESPONSES, MESSAGES = DIALECTS["responses"], DIALECTS["messages"]
SMALL = {"type": "object", "properties": {"amount": {"type": "number", "maximum": 100}}}
PAY = {"type": "function", "name": "pay", "parameters": SMALL}
LOOSE = {**PAY, "parameters": {"type": "object", "properties": {"amount": {}}}}
BANK = {"type": "namespace", "name": "bank", "tools": [PAY]}
CRM = {"type": "mcp", "server_label": "crm"}


def request(tools, *items, **fields):
    return RESPONSES.read_request(json.dumps({"tools": tools, "input": items, **fields}).encode())


def update(**tools):
    return {"type": "configuration_update", "tools": tools}


def call(name="pay", amount=5, **fields):
    item = {"type": "function_call", "call_id": "c", "name": name, "arguments": json.dumps({"amount": amount})}
    return {**item, **fields}


def offers(asked, full_name):
    namespace, _, name = full_name.rpartition(".")
    return asked.tool_for(Call("c", name, "{}", namespace=namespace)) is not None


@pytest.fixture
def ruling(tmp_path):
    def run(asked, *output, **policy):
        reply = RESPONSES.read_reply(json.dumps({"output": output}).encode())
        asked = asked.with_found(reply.added_tools)
        return judge(policy_from(tmp_path, policy), asked, reply, now=0, may_reask=True).rulings[-1]

    return run


ALL = {"pay", "bank.pay", "crm.find", "crm.erase", "shell"}
ERASE, THE_BANK = {**CRM, "name": "erase"}, {"type": "namespace", "name": "bank"}


@pytest.mark.parametrize(
    ("updates", "left"),
    [
        ([update(replace=[])], set()),
        ([update(replace=[{"reference": THE_BANK}, {"reference": {"type": "shell"}}])], {"bank.pay", "shell"}),
        ([update(replace=[{"reference": ERASE}])], {"crm.erase"}),
        ([update(remove=[{"type": "function", "name": "pay"}])], ALL - {"pay"}),
        ([update(remove=[THE_BANK, {"type": "shell"}])], ALL - {"bank.pay", "shell"}),
        ([update(remove=[ERASE])], ALL - {"crm.erase"}),
        ([update(remove=[CRM])], ALL - {"crm.erase", "crm.find"}),
        ([update(remove=[ERASE]), update(add=[{"reference": CRM}])], ALL),
        ([update(replace=[]), update(add=[{"definition": PAY}])], {"pay"}),
        ([{"type": "configuration_update", "reasoning": {"effort": "low"}}], ALL),
    ],
)
def test_a_configuration_update_withdraws_and_restores_tools_for_later_turns_too(updates, left):
    tools = [PAY, BANK, CRM, {"type": "shell"}]
    first = request(tools, *updates)
    thread = Thread().followed_by(first, Reply(), Handover("response:a", None), 0)
    inheriting = RESPONSES.read_request(b'{"previous_response_id": "a"}')
    for asked in (first, thread.resumed(inheriting), thread.resumed(request(tools, previous_response_id="a"))):
        assert {name for name in ALL if offers(asked, name)} == left


REMOVAL = {"type": "tool_removal", "tool": {"type": "tool_reference", "name": "pay"}}
SUMMARY = {"type": "compaction", "content": "So far."}


@pytest.mark.parametrize(
    ("blocks", "offered"),
    [
        ([REMOVAL], False),
        ([REMOVAL, {**REMOVAL, "type": "tool_addition"}], True),
        ([{**SUMMARY, "tool_changes": [REMOVAL]}], False),
        ([REMOVAL, SUMMARY], True),
        ([REMOVAL, {**SUMMARY, "content": None}], False),
    ],
)
def test_a_removal_block_holds_until_an_addition_or_a_summary(blocks, offered):
    body = {"tools": [{"name": "pay"}], "messages": [{"role": "system", "content": [block]} for block in blocks]}
    assert offers(MESSAGES.read_request(json.dumps(body).encode()), "pay") == offered


@pytest.mark.parametrize(
    ("offered", "defined", "namespace"),
    [(PAY, LOOSE, None), (PAY, {**BANK, "tools": [LOOSE]}, "bank"), (BANK, LOOSE, None), (PAY, CRM, "crm")],
)
def test_a_reply_cannot_loosen_a_tool_of_the_request(ruling, offered, defined, namespace):
    for item in ({"type": "tool_search_output", "tools": [defined]}, update(add=[{"definition": defined}])):
        assert ruling(request([offered]), item, call(amount=999, namespace=namespace)).verdict == "reasked"


def test_nor_can_it_once_the_client_sends_it_back(ruling):
    assert ruling(request([PAY], {"type": "additional_tools", "tools": [LOOSE]}), call(amount=999)).verdict == "reasked"


def test_a_reply_cannot_bring_back_a_withdrawn_tool(ruling):
    ruled = ruling(request([PAY], update(replace=[])), {"type": "additional_tools", "tools": [PAY]}, call())
    assert [finding.code for finding in ruled.findings] == ["unknown_tool"]


def test_a_providers_tool_does_not_hide_a_function_of_its_name(ruling):
    asked = request([{**PAY, "name": "web_search"}, {"type": "web_search"}])
    assert ruling(asked, call("web_search", 999)).verdict == "reasked"


@pytest.mark.parametrize("name", ["bank.pay", "bank__pay", "bank/pay", "functions.bank.pay"])
def test_a_namespace_written_into_the_name_is_repaired_and_meets_the_tools_policy(ruling, name):
    ruled = ruling(request([BANK]), call(name))
    assert (ruled.verdict, ruled.final.namespace, ruled.final.name) == ("repaired", "bank", "pay")
    assert ruling(request([BANK]), call(name), tools={"pay": {"deny": True}}).findings[0].code == "tool_denied"


def custom(name):
    return {"type": "custom_tool_call", "call_id": "xs_call_1", "name": name, "input": "tides"}


def test_a_tool_called_as_another_kind_is_reasked(ruling):
    asked = request([{"type": "custom", "name": "patch"}, {"type": "function", "name": "wait"}])
    assert [ruling(asked, item).verdict for item in (call("patch"), custom("wait"))] == ["reasked", "reasked"]


def test_a_search_that_xai_ran_passes_unless_the_client_has_a_tool_of_that_name(ruling):
    search, own, item = {"type": "x_search"}, {"type": "custom", "name": "x_user_search"}, custom("x_user_search")
    verdicts = [
        ruling(request(tools), item, unlisted_tools="block").verdict
        for tools in ([search], [], [own, search], [search, own])
    ]
    assert verdicts == ["unchecked", "blocked", "blocked", "blocked"]
