"""The container files, checked against schemas and the real command. No engine or cluster is needed."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from callgate.cli.serve import command
from callgate.guard.loading import load_policy
from callgate.server.proxy import ProxySettings

ROOT = Path(__file__).parents[2]
MANIFESTS = sorted((ROOT / "deploy/kubernetes").glob("*.yaml"))
DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
COMPOSE = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]


@pytest.mark.parametrize("manifest", MANIFESTS, ids=lambda path: path.stem)
def test_a_manifest_fits_the_api_and_holds_a_policy_that_loads(manifest, tmp_path):
    resources = {resource["kind"]: resource for resource in yaml.safe_load_all(manifest.read_text())}
    for resource in resources.values():
        kubernetes_validate.validate(resource, "1.29", strict=True)
    (tmp_path / "policy.yaml").write_text(resources["ConfigMap"]["data"]["policy.yaml"])
    assert load_policy(str(tmp_path / "policy.yaml")).restrictive

    resources["Deployment"]["spec"]["template"]["spec"]["containers"][0]["livenesProbe"] = {}
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(resources["Deployment"], "1.29", strict=True)


def test_the_shipped_configs_load(tmp_path, monkeypatch):
    for variable in ("SUPPORT_TOKEN", "CODER_TOKEN", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(variable, variable.lower())
    config_map, *_ = yaml.safe_load_all((ROOT / "deploy/kubernetes/replicated.yaml").read_text())
    for name, text in config_map["data"].items():
        (tmp_path / name).write_text(text)
    for folder in (tmp_path, ROOT / "deploy/config"):
        support = ProxySettings("", "unused.db", config=str(folder / "callgate.yaml")).load_setup().agents["support"]
        assert (support.key, support.policy.restrictive) == ("openai_api_key", True)


@pytest.mark.parametrize("file", [ROOT / "Dockerfile", ROOT / "deploy/compose.yaml", *MANIFESTS], ids=lambda p: p.name)
def test_every_variable_is_one_that_serve_reads(file):
    known = {"CALLGATE_REDACT_KEY", *(option.envvar for option in command.params)}
    assert set(re.findall(r"CALLGATE_\w+", file.read_text())) <= known


def test_compose_mounts_what_exists_and_prometheus_scrapes_the_metrics_port():
    mounts = [volume.split(":")[0] for service in COMPOSE.values() for volume in service["volumes"]]
    assert [mount for mount in mounts if mount.startswith(".") and not (ROOT / "deploy" / mount).is_dir()] == []
    scraped = yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())["scrape_configs"][0]
    port = COMPOSE["callgate"]["environment"]["CALLGATE_METRICS_PORT"]
    assert scraped["static_configs"][0]["targets"] == [f"callgate:{port}"]


def test_the_build_copies_only_what_exists_and_is_let_in():
    copied = {source for line in re.findall(r"^COPY (?!--)(.*) \S+$", DOCKERFILE, re.M) for source in line.split()}
    assert copied == set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M))
    assert [source for source in copied if not (ROOT / source).exists()] == []


def test_the_health_check_passes_only_while_the_proxy_runs(serve):
    _, *check = json.loads(re.search(r"^HEALTHCHECK .*? CMD (.*)", DOCKERFILE, re.M)[1])
    proxy = serve("mock")
    env = {**os.environ, "CALLGATE_PORT": str(proxy.port)}
    assert subprocess.run([sys.executable, *check], env=env).returncode == 0
    proxy.stop()
    assert subprocess.run([sys.executable, *check], env=env, capture_output=True).returncode == 1
