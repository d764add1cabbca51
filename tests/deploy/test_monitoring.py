import json
import math
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import yaml

from tests.support import wire
from tests.support.programs import program
from tests.support.proxy import eventually
from tests.support.upstream import Scripted

DEPLOY = Path(__file__).parents[2] / "deploy"
CASES = Path(__file__).with_name("alerts.test.yml")
DASHBOARD = json.loads((DEPLOY / "grafana/dashboards/callgate.json").read_text())
RULES = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"][0]["rules"]
VARIABLES = {"$agent": ".*", "$model": ".*", "$tool": ".*", "$__rate_interval": "1m", "$__range": "6h"}


def promtool(*arguments):
    done = subprocess.run([program("promtool", "prometheus"), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_scrape_config_and_its_rules_are_valid():
    promtool("check", "config", DEPLOY / "prometheus/prometheus.yml")


def test_alerts_fire_when_they_should_and_only_then():
    promtool("test", "rules", CASES)


def test_every_alert_has_a_case_an_action_and_a_line_in_the_docs():
    docs = (DEPLOY.parent / "docs/monitoring.md").read_text()
    for rule in (rule for rule in RULES if "alert" in rule):
        assert rule["annotations"]["action"]
        assert rule["alert"] in CASES.read_text()
        assert rule["alert"] in docs


@contextmanager
def prometheus(folder, target):
    """Runs the shipped config, but faster and on this target. Gives a function from a query to its values."""
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"][0]["targets"] = [target]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", "--web.listen-address=127.0.0.1:0"]
    log = folder / "prometheus.log"

    def query(expression):
        url = f"http://{address}/api/v1/query?{urlencode({'query': expression})}"
        with build_opener(ProxyHandler({})).open(url, timeout=20) as answer:
            values = [float(series["value"][1]) for series in json.load(answer)["data"]["result"]]
        return [value for value in values if not math.isnan(value)]

    with (
        log.open("w") as output,
        subprocess.Popen([program("prometheus", "prometheus"), *flags], cwd=folder, stderr=output) as process,
    ):
        try:
            eventually(lambda: "Server is ready" in log.read_text())
            address = re.search(r'msg="Listening on".* address=(\S+)', log.read_text())[1]
            yield query
        finally:
            process.kill()


def send_a_bit_of_everything(proxy, upstream):
    chat = wire.PATHS["chat"]
    upstream.play(*(wire.reply("chat", call, stream=True) for call in (wire.BAD, wire.GOOD)))
    proxy.send(chat, wire.request("chat", stream=True))
    upstream.play(wire.reply("chat", ("transfer", {"amount": 9000})))
    proxy.send(chat, wire.request("chat"))
    upstream.play(wire.reply("chat", wire.WEATHER))
    proxy.send(chat, wire.request("chat"))  # no operator answers
    asked = wire.document("chat", wire.WEATHER)["choices"][0]["message"]
    result = {"role": "tool", "tool_call_id": asked["tool_calls"][0]["id"], "content": "Error: timed out"}
    upstream.play(Scripted([b"{}"], status=503))
    proxy.send(chat, wire.request("chat", messages=[{"role": "user", "content": "Weather?"}, asked, result]))
    proxy.send(chat, wire.request("chat", model="tested"))
    proxy.send(f"/agents/support{chat}", wire.request("chat"))
    proxy.send(f"/agents/coder{chat}", wire.request("chat", model="priced"))


def test_every_query_finds_data_in_a_prometheus_that_scrapes_the_proxy(serve, upstream, tmp_path):
    scenario = tmp_path / "scenario.yaml"
    scenario.write_text("faults: [{kind: server_error, when: {model: tested}}]")
    tools = {"transfer": {"sensitive": True}, "get_weather": {"always": "ask_operator"}}
    config = tmp_path / "callgate.yaml"
    agents = {"support": {"upstream": "mock", "token_env": "TOKEN"}, "coder": {"upstream": "mock"}}
    config.write_text(json.dumps({"agents": agents, "prices": {"priced": {"input": 1, "output": 2}}}))
    flags, env = ("--scenario", scenario, "--config", config), {"TOKEN": "another"}
    proxy = serve(upstream.url, *flags, env=env, policy={"tools": tools, "ask": {"timeout_s": 0.1}})
    panels = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]
    menus = [variable["query"] for variable in DASHBOARD["templating"]["list"] if variable["type"] == "query"]
    queries = [
        *(re.sub(r"\$\w+", lambda name: VARIABLES[name[0]], panel) for panel in panels),
        *(re.sub(r"label_values\((\w+), (\w+)\)", r'\1{\2!=""}', menu) for menu in menus),
        # An alert whose selector is misspelt would be silent for ever.
        *(found for rule in RULES for found in re.findall(r"[\w:]*callgate_[\w:]+(?:\{.*?\})?", rule["expr"])),
        'ALERTS{alertname="CallgateSensitiveCallBlocked", tool="transfer", alertstate="firing"}',
    ]
    with prometheus(tmp_path, f"127.0.0.1:{proxy.port}") as query:
        for scraped in (1, 2):  # a rate needs a rise between two scrapes
            send_a_bit_of_everything(proxy, upstream)
            eventually(lambda scraped=scraped: query(f"callgate_faults_total == {scraped}"), timeout_s=40)
        eventually(lambda: query("model_tool:callgate_faulty_calls:rate15m > 0"))
        assert [expression for expression in queries if not query(expression)] == []
