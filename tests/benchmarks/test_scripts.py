"""Each measuring script still runs, at its smallest. No figure is judged here."""

import re
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the scripts read /proc")


def script(config, name, *arguments):
    command = [sys.executable, "-m", f"benchmarks.{name}", *arguments]
    done = subprocess.run(command, cwd=config.rootpath, capture_output=True, text=True, timeout=300, check=False)
    assert "Traceback" not in done.stderr
    return done


def test_overhead_prints_a_ratio_for_each_workload(pytestconfig):
    done = script(pytestconfig, "overhead", "--rounds=1", "--share=0.02", "-wsmall", "-wguarded", "-wburst")
    assert done.returncode == 0, done.stderr
    assert re.findall(r"^\| (\w+) \|.*\*\*\d+\.\d\dx\*\*", done.stdout, re.M) == ["small", "guarded", "burst"]


def test_grounding_prints_a_row_for_each_dialect(pytestconfig):
    done = script(pytestconfig, "grounding", "--turns=40", "--rounds=1")
    assert re.findall(r"^\| (\w+) \| \d+ ms", done.stdout, re.M) == ["chat", "responses", "messages"], done.stderr


def test_footprint_prints_the_start(pytestconfig):
    done = script(pytestconfig, "footprint", "start", "--rounds=1")
    assert re.search(r"resident when idle \| \d+ MB", done.stdout), done.stderr


def test_workers_prints_a_row_for_each_count(pytestconfig):
    done = script(pytestconfig, "workers", "-n", "2", "-w", "agent", "--rounds=1", "--share=0.1")
    assert "| agent | 2 |" in done.stdout, done.stderr


def test_streams_are_open_together(pytestconfig):
    done = script(pytestconfig, "streams", "--count=1", "--pace-ms=1")
    assert "whole and recorded | 1 |" in done.stdout, done.stderr


def test_the_soak_finds_every_request_in_the_recording(pytestconfig):
    # So short a run is still filling its caches, so it may well fail on memory.
    done = script(pytestconfig, "soak", "--seconds=4", "--rate=10")
    assert "and as many rows" in done.stdout, done.stderr


def test_stress_reports_what_the_client_saw(pytestconfig):
    done = script(pytestconfig, "stress", "yaml-aliases")
    assert "| yaml-aliases | refused; the old policy stays |" in done.stdout, done.stdout + done.stderr


def test_shell_judges_every_call_to_its_end(pytestconfig):
    done = script(pytestconfig, "shell", "--rounds=1")
    assert done.stdout.count("| allowed |") == 5, done.stdout + done.stderr
