import json
import urllib.request

from callgate.cli.policy.traffic import RecordedTraffic
from tests.support import wire


def test_a_recorded_stateful_turn_is_judged_with_its_whole_history(serve, upstream):
    proxy, previous = serve(upstream.url), {}
    for turn in range(3):
        upstream.play(wire.reply("responses", text=f"answer {turn}", reply_id=f"resp_{turn}"))
        body = json.dumps({"model": "m", "input": f"question {turn}", **previous}).encode()
        request = urllib.request.Request(f"{proxy.url}/responses", body, {"content-type": "application/json"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            previous = {"previous_response_id": json.load(response)["id"]}
    proxy.stop()
    *_, last = RecordedTraffic(str(proxy.db), ())
    texts = [message.text for message in last.request.history]
    assert texts == ["question 0", "answer 0", "question 1", "answer 1", "question 2"]
