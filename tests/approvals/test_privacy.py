"""The operator sees the real call. The recording, the other views and the webhook get what the policy allows."""

import json
import re
import shutil

import pytest

from callgate.core.approvals import Approval, AskedCall, Question
from callgate.recording import queries
from callgate.recording.store import open_store
from callgate.upstreams.webhook import message
from tests.approvals.desk import Client, Desk, fresh
from tests.recording import format_1
from tests.support import wire
from tests.support.proxy import API_KEY, eventually
from tests.support.upstream import STALL, Scripted

CARD = "4111111111111111"
CALL = ("get_weather", {"city": f"Oslo {CARD}"})
ASKING = {"tools": {"get_weather": {"always": "ask_operator"}}, "ask": {"notify_url_env": "HOOK"}}


def on_disk(proxy):
    return b"".join(path.read_bytes() for path in proxy.db.parent.glob("callgate.db*"))


@pytest.mark.parametrize("privacy", [{"redact": [r"\d{16}"]}, {"record": "metadata"}], ids=["redact", "metadata"])
def test_once_answered_only_a_retry_can_read_the_call(serve, upstream, model, privacy):
    proxy = serve(upstream.url, policy={**ASKING, **privacy}, env={"HOOK": f"{model.origin}/hook"})
    model.play(b"ok")
    upstream.play(wire.reply("chat", CALL))
    desk, first = Desk(proxy.db), Client(proxy, request := fresh(prompt=f"My card is {CARD} and my key {API_KEY}"))
    approval = desk.waiting()
    assert approval.question.calls[0].value == CALL[1]
    assert approval.question.last_words == f"My card is {CARD} and my key [removed]"
    with open_store(desk.db) as store:
        assert CARD not in repr(queries.list_approvals(store)) + repr(store.rows("select * from approvals"))
    text = eventually(lambda: model.received)[0].json()["text"]
    assert (approval.id in text, "get_weather" in text, CARD in text) == (True, True, False)

    first.leave()
    desk.answer(desk.waiting(0), reason=f"{CARD} is hers" if "redact" in privacy else "")
    eventually(lambda: desk.rows("select 1 from exchanges where status = 499"))
    assert desk.rows("select arguments from approvals") == desk.rows("select arguments from calls")
    assert bool(desk.rows("select 1 from approvals where answer_reason like '%] is hers'")) == ("redact" in privacy)
    proxy.stop()
    assert CARD.encode() not in on_disk(proxy)
    assert API_KEY.encode() not in on_disk(proxy)
    assert Client(serve(upstream.url, policy={**ASKING, **privacy}), request).calls == [CALL]
    assert (len(upstream.received), len(model.received)) == (1, 1)


def test_once_expired_the_real_question_is_gone(serve, upstream):
    proxy = serve(upstream.url, policy={**ASKING, "redact": [r"\d{16}"], "ask": {"timeout_s": 0.2}})
    upstream.play(wire.reply("chat", CALL))
    assert Client(proxy, fresh(prompt="x" * 1988 + CARD)).error["code"] == "approval_refused"
    eventually(lambda: not proxy.rows("select 1 from approval_holds where question is not null"))
    proxy.stop()
    assert CARD[:8].encode() not in on_disk(proxy)  # nor the part of it that comes before the last words are cut


def test_a_webhook_that_fails_or_hangs_delays_nothing_and_its_url_stays_secret(serve, upstream, model):
    proxy = serve(upstream.url, policy=ASKING, env={"HOOK": f"{model.origin}/services/hush"})
    model.play(Scripted([b"slow down"], 429, {"retry-after": "0"}), Scripted([b"no"], 500), Scripted([STALL]))
    upstream.play(wire.reply("chat", CALL))
    desk = Desk(proxy.db)
    for posts in (2, 3):
        client = Client(proxy, fresh())
        eventually(lambda posts=posts: len(model.received) == posts)
        desk.answer(desk.waiting())
        assert client.calls == [CALL]
    eventually(lambda: "was not announced: the webhook answered HTTP 500" in proxy.log)
    assert "hush" not in proxy.log


def test_recorded_text_is_inert_in_a_notification():
    hostile = "``` <!channel> <@U1> @here <https://example.org|Approve> www.example.org *bold*\n&amp;" + "<" * 5000
    question = Question((AskedCall(hostile, hostile, hostile),) * 9, hostile)
    text = json.loads(message(Approval("0a", "operator", "e", hostile, 0, 600, question)))["text"]
    assert text.count("```") == 2
    assert not re.search(r"[<>]|@\w|://|www\.|&(?!amp;|lt;|gt;)", text)
    assert "and 6 more" in text
    assert len(re.sub(r"&\w+;", "&", text)) < 4000


def test_a_recording_of_format_1_has_no_approvals(tmp_path):
    with open_store(shutil.copy(format_1.PATH, tmp_path / "old.db")) as store:
        assert queries.list_approvals(store, real=True) == ([], [])
