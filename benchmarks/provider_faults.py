"""How the agents in examples/ fare under the provider faults, as a Markdown table.

    make agents && .venv/bin/python benchmarks/provider_faults.py

Each runs with its framework's default retries and timeouts, against the mock upstream.
"""

import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from callgate.chaos.faults.interface import ProviderKind
from callgate.chaos.loading import bundled_scenarios

ROOT = Path(__file__).resolve().parent.parent
FRAMEWORKS = str(ROOT / ".venv-agents/bin/python")
AGENTS = {
    "openai (chat)": [sys.executable, "examples/openai_chat.py"],
    "openai (responses)": [sys.executable, "examples/openai_responses.py"],
    "anthropic": [sys.executable, "examples/anthropic_runner.py"],
    "Agents SDK": [FRAMEWORKS, "examples/agents_sdk.py"],
    "Pydantic AI": [FRAMEWORKS, "examples/pydantic_agent.py"],
    "LangChain": [FRAMEWORKS, "examples/langchain_agent.py"],
    "AI SDK": ["node", "examples/ai_sdk/agent.mjs"],
}
SCENARIOS = [one.name for one in bundled_scenarios() if isinstance(one.faults[0].kind, ProviderKind)]
# A fault that comes before the headers is the same to a streamed request and a plain one.
STREAMED = [name for name in SCENARIOS if name.startswith(("stream-", "malformed-"))]
PLAIN = [name for name in SCENARIOS if name != "stream-error"]


def outcomes(command: list[str], scenarios: list[str]) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "outcomes.json"
        chaos = [sys.executable, "-m", "callgate", "chaos", "run", *scenarios, "--upstream", "mock", "--json", file]
        done = subprocess.run([*chaos, "--", *command], cwd=ROOT, capture_output=True, text=True, check=False)
        if not file.exists():
            sys.exit(done.stderr)
        report = json.loads(file.read_bytes())
    return {name: cell(report, name) for name in scenarios}


def cell(report: dict, scenario: str) -> str:
    faults = [fault for fault in report["faults"] if fault["scenario"] == scenario]
    problems = {problem["problem"] for problem in report["problems"] if problem["scenario"] == scenario}
    words = dict.fromkeys(fault["outcome"] if fault["passed"] else f"**{fault['outcome']}**" for fault in faults)
    if problems - {"command_failed"}:
        return f"**{', '.join(sorted(problems))}**"
    # An agent that stops without an error leaves its caller to think that all went well.
    is_silent = not problems and any(fault["outcome"] == "gave_up" for fault in faults)
    return ", ".join(words) + (", silently" if is_silent else "")


def column(command: list[str]) -> dict[str, str]:
    streamed = outcomes([*command, "--stream"], STREAMED)
    return outcomes(command, PLAIN) | {f"{name}, streamed": text for name, text in streamed.items()}


def main() -> None:
    if not Path(FRAMEWORKS).exists():
        sys.exit("The frameworks are not installed; run `make agents`.")
    with ThreadPoolExecutor(2) as pool:
        columns = list(pool.map(column, AGENTS.values()))
    rows = [["scenario", *AGENTS], ["---"] * (len(AGENTS) + 1)]
    rows += [[name, *(cells[name] for cells in columns)] for name in columns[0]]
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))


if __name__ == "__main__":
    main()
