"""The Agents SDK's calls that have no schema, and its ways of leaving the history with the provider."""

import asyncio

import openai
import pytest

from tests.agents.clients import need
from tests.agents.provider.turns import Turn
from tests.support.proxy import Proxy

try:
    import agents
except ImportError:
    agents = None

# Each kind of call does one thing to a target. The policy's rules allow the target "notes" only.
CALLS = {
    "shell": lambda target: {"type": "shell_call", "action": {"commands": [target]}},
    "local_shell": lambda target: {
        "type": "local_shell_call",
        "action": {"type": "exec", "command": [target], "env": {}},
    },
    "apply_patch": lambda target: {"type": "apply_patch_call", "operation": {"type": "delete_file", "path": target}},
    "computer": lambda target: {
        "type": "computer_call",
        "action": {"type": "type", "text": target},
        "pending_safety_checks": [],
    },
    "sql": lambda target: {"type": "custom_tool_call", "name": "sql", "input": target},
    "wiki.erase": lambda target: {
        "type": "mcp_approval_request",
        "server_label": "wiki",
        "name": "erase",
        "arguments": f'{{"page": "{target}"}}',
    },
}
TARGETS = {
    "shell": "args.commands[0]",
    "local_shell": "args.command[0]",
    "apply_patch": "args.path",
    "computer": "args.action.text",
    "sql": "args.input",
    "wiki.erase": "args.page",
}
RULES = {name: {"rules": [{"require": f"{at} == 'notes'", "message": "Notes only."}]} for name, at in TARGETS.items()}


@pytest.fixture(scope="module", autouse=True)
def installed():
    need(agents, "agents")


@pytest.fixture(scope="module", params=["error", "message"])
def guard(request, installed, shared_upstream, tmp_path_factory):
    policy = {"tools": RULES, "on_block": request.param}
    with Proxy(tmp_path_factory.mktemp("builtin"), shared_upstream.url, policy=policy) as proxy:
        yield proxy.url, request.param


def tools(done):
    """None does anything but note its target in `done`."""

    def note(target, result="ok"):
        done.append(target)
        return result

    idle = dict.fromkeys(agents.Computer.__abstractmethods__, lambda *_: "")
    computer = type("Screen", (agents.Computer,), {**idle, "type": lambda _, text: note(text)})
    editor = type("Editor", (), {"delete_file": lambda _, operation: note(operation.path)})
    server = {"type": "mcp", "server_label": "wiki", "server_url": "https://wiki.invalid", "require_approval": "always"}
    return [
        agents.ShellTool(executor=lambda request: note(request.data.action.commands[0])),
        agents.LocalShellTool(executor=lambda request: note(request.data.action.command[0])),
        agents.ApplyPatchTool(editor=editor()),
        agents.ComputerTool(computer=computer()),
        agents.CustomTool("sql", "Runs a query.", lambda _, text: note(text)),
        agents.HostedMCPTool(server, lambda request: note(request.data.arguments.split('"')[3], {"approve": True})),
    ]


async def converse(url, stream, held_by, done, prompts):
    """Each prompt's final output, or its error."""
    async with openai.AsyncOpenAI(base_url=url, api_key="placeholder") as client:
        agent = agents.Agent(name="Coder", model=agents.OpenAIResponsesModel("m", client), tools=tools(done))
        state = {"run_config": agents.RunConfig(tracing_disabled=True)}
        if held_by == "conversation":
            state["conversation_id"] = (await client.conversations.create()).id
        history, answers = [], []
        for prompt in prompts:
            try:
                result = await _run(agent, [*history, {"role": "user", "content": prompt}], stream, state, held_by)
            except openai.APIError as error:
                answers.append(error)
                continue
            answers.append(result.final_output)
            if held_by == "client":
                history = result.to_input_list()
            elif held_by == "previous_response":
                state["previous_response_id"] = result.last_response_id
        return answers


async def _run(agent, items, stream, state, held_by):
    state = {**state, "auto_previous_response_id": held_by == "previous_response"}
    if not stream:
        return await agents.Runner.run(agent, items, **state)
    result = agents.Runner.run_streamed(agent, items, **state)
    async for _ in result.stream_events():
        pass
    return result


@pytest.mark.parametrize("held_by", ["client", "previous_response", "conversation"])
@pytest.mark.parametrize("name", CALLS)
def test_a_rule_decides_which_call_runs(name, held_by, stream, guard, model, monkeypatch):
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "true")
    url, on_block = guard
    calls = (Turn((CALLS[name](target),), reasoning=f"Next is {target}.") for target in ("payroll", "notes"))
    provider, done = model(*calls, Turn(text="All done.")), []
    blocked, answer = asyncio.run(converse(url, stream, held_by, done, ["Tidy up.", "Only the notes, then."]))
    assert provider.refusals == []
    assert done == ["notes"]
    assert "Notes only." in str(blocked)
    assert isinstance(blocked, openai.APIError) == (on_block == "error")
    assert answer == "All done."
