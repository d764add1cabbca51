"""`callgate approvals`, and what the log shows of who was asked."""

import json
import subprocess

import pytest
from click.testing import CliRunner

from callgate.cli import main
from tests.approvals.desk import LARGE, Client, Desk, fresh
from tests.support import wire
from tests.support.proxy import CALLGATE, eventually
from tests.support.strict import next_turn

HOSTILE = "Oslo\x1b[2J\u202e\u200b\nffffffffffff  pending"


def run(db, *arguments, status=0):
    result = CliRunner().invoke(main, [*arguments, "--db", str(db)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_an_approval_is_listed_answered_once_and_shown_in_the_log(proxy, model, desk):
    model.play(wire.reply("chat", LARGE))
    client = Client(proxy, fresh(prompt="Pay Ada."))
    approval = desk.waiting()
    [listed] = json.loads(run(desk.db, "approvals", "ls", "--json", "--status", "pending"))
    assert [listed[key] for key in ("id", "status", "tool", "arguments")] == [approval.id, "pending", *LARGE]
    screen = run(desk.db, "approvals", "ls")
    assert all(part in screen for part in (approval.id, "amount: 450", "It is above 200.", "Pay Ada."))
    assert "The operator has not answered yet." in run(desk.db, "log", "inspect", approval.exchange_id)

    run(desk.db, "approvals", "approve", approval.id, "--by", "ada", "--reason", "Checked the invoice.")
    assert client.calls == [LARGE]
    assert "already approved by ada" in run(desk.db, "approvals", "deny", approval.id, status=2)
    [listed] = json.loads(run(desk.db, "approvals", "ls", "--json", "--limit", "1"))
    assert (listed["status"], listed["answered_by"], listed["collected_by"]) == (
        "approved",
        "ada",
        approval.exchange_id,
    )
    told = run(desk.db, "log", "inspect", approval.exchange_id)
    assert "The operator (ada) approved after" in told
    assert "Checked the invoice." in told


def test_recorded_text_is_inert_and_whole_in_the_terminal(proxy, model, desk):
    model.play(wire.reply("chat", LARGE, ("get_weather", {"city": HOSTILE + "x" * 3000 + "END"})))
    client = Client(proxy, fresh(prompt=HOSTILE))
    approval = desk.waiting()
    screen = run(desk.db, "approvals", "ls", "--status", "pending")
    assert "\\u200b" in screen
    assert "END" in screen
    run(desk.db, "approvals", "deny", approval.id, "--by", HOSTILE, "--reason", HOSTILE)
    assert client.error["code"] == "approval_refused"
    screen += run(desk.db, "approvals", "ls") + run(desk.db, "approvals", "ls", "--json")
    screen += run(desk.db, "approvals", "deny", approval.id, status=2)
    assert not any(part in screen for part in ("\x1b", "\u202e", "\nffffffffffff"))


@pytest.mark.parametrize("given", ["0", "", "'; drop table approvals; --", "\udcff\0"])
def test_an_id_that_names_nothing_is_a_clear_error(desk, given):
    assert "no approval has the id" in run(desk.db, "approvals", "approve", given, status=2)


def test_of_two_operators_at_once_one_is_heard(proxy, model, desk):
    model.play(wire.reply("chat", LARGE))
    client = Client(proxy, fresh())
    approval = desk.waiting()
    commands = ([*CALLGATE, "approvals", word, approval.id, "--db", desk.db] for word in ("approve", "deny"))
    yes, no = (subprocess.Popen(one, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for one in commands)
    assert sorted([yes.wait(60), no.wait(60)]) == [0, 2]
    assert (client.answer.status, desk.ended[0].status) == ((422, "refused") if yes.returncode else (200, "approved"))


def test_the_log_and_the_metrics_show_what_a_user_was_asked_and_answered(serve, upstream):
    proxy = serve(upstream.url, policy={"tools": {"transfer": {"always": "ask_user"}}})
    upstream.play(wire.reply("chat", LARGE))
    request, headers = fresh(), {"x-callgate-conversation": "talk"}
    for said in ("No, wait.", "yes"):
        request = next_turn("chat", request, Client(proxy, request, headers=headers).answer.body, said=said)
    assert Client(proxy, request, headers=headers).calls == [LARGE]
    eventually(lambda: Desk(proxy.db).rows("select count(*) from exchanges") == [(3,)])
    steps = json.loads(run(proxy.db, "log", "inspect", "talk", "--json"))["steps"]
    asks = [(ask["whom"], ask["status"], ask["answer"]) for step in steps for ask in step["asks"]]
    assert asks == [("user", "answered", "No, wait."), ("user", "approved", "yes")]
    assert "The user approved after" in run(proxy.db, "log", "inspect", "talk")
    assert [proxy.metric("asks_total", whom="user", outcome=one) for one in ("asked", "approved")] == [2, 1]
