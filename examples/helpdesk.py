"""What the example agents share: three tools, the command line and the loop over the user's messages."""

import argparse
import json
import os
import sys
from collections.abc import Callable
from typing import Literal

INSTRUCTIONS = "You work at a shop's help desk. Use the tools, and say so when one fails."
MAX_STEPS = 10
_PROMPT = "Order A-1001 arrived broken. Look it up, give it high priority and refund it."
_MODELS = {"chat": "gpt-4.1", "responses": "gpt-6.1-terra", "messages": "claude-sonnet-5-6"}
_CALLGATE = "http://127.0.0.1:8440"
_DEFAULTS = {
    "OPENAI_BASE_URL": f"{_CALLGATE}/v1",
    "AZURE_OPENAI_ENDPOINT": _CALLGATE,
    "ANTHROPIC_BASE_URL": _CALLGATE,
    "OPENAI_API_KEY": "placeholder",
    "AZURE_OPENAI_API_KEY": "placeholder",
    "ANTHROPIC_API_KEY": "placeholder",
}
_NO_TRACING = {
    "ANTHROPIC_OPEN_TELEMETRY": "false",
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "true",
    "PYDANTIC_AI_NO_BANNER": "1",
}


def get_order(order_id: str) -> str:
    """Look up an order."""
    _report("get_order", order_id=order_id)
    return json.dumps({"id": order_id, "status": "delivered", "total": 40})


def set_priority(order_id: str, priority: Literal["low", "medium", "high"]) -> str:
    """Set how soon the help desk deals with an order."""
    _report("set_priority", order_id=order_id, priority=priority)
    return json.dumps({"id": order_id, "priority": priority})


def refund_order(order_id: str, amount: int) -> str:
    """Refund an amount in whole euros."""
    _report("refund_order", order_id=order_id, amount=amount)
    return json.dumps({"id": order_id, "refunded": amount})


TOOLS = {tool.__name__: tool for tool in (get_order, set_priority, refund_order)}


def _report(tool: str, **arguments: object) -> None:
    show(f"\nran {tool} {json.dumps(arguments)}\n")


def show(text: str | None) -> None:
    sys.stdout.write(text or "")
    sys.stdout.flush()


def set_up(*apis: str) -> argparse.Namespace:
    """Reads the command line and completes the environment. The first of `apis` is the default."""
    parser = argparse.ArgumentParser()
    parser.add_argument("prompts", nargs="*", default=[_PROMPT], help="the user's messages, one a turn")
    parser.add_argument("--stream", action="store_true")
    parser.add_argument("--api", choices=apis, default=apis[0])
    parser.add_argument("--model")
    options = parser.parse_args()
    options.model = options.model or _MODELS[options.api]
    os.environ.update({name: os.environ.get(name) or value for name, value in _DEFAULTS.items()}, **_NO_TRACING)
    return options


def converse(answer: Callable[[str], None], prompts: list[str]) -> None:
    """A turn that fails is reported and the next one still runs; the exit status is then 1."""
    failed = False
    for prompt in prompts:
        try:
            answer(prompt)
        except Exception as error:
            print(f"error: {type(error).__name__}: {error}", file=sys.stderr)
            failed = True
        show("\n")
    sys.exit(int(failed))
