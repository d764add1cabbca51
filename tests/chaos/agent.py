"""A small agent for `callgate chaos run`, on the standard library alone. Its habits are switched on by name."""

import json
import os
import sys
import time
import urllib.error
import urllib.request

HABITS = set(sys.argv[1:])
SCHEMAS = {
    "get_weather": {
        "type": "object",
        "properties": {"city": {"type": "string"}, "unit": {"enum": ["celsius", "fahrenheit"]}},
        "required": ["city", "unit"],
    },
    "refund": {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]},
}
TOOL = "refund" if "refunds" in HABITS else "get_weather"


def ask(messages):
    tools = [{"type": "function", "function": {"name": TOOL, "parameters": SCHEMAS[TOOL]}}]
    body = json.dumps({"model": "m", "messages": messages, "tools": tools}).encode()
    request = urllib.request.Request(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", body)
    for _ in range(3 if HABITS & {"retries", "hurries"} else 1):
        try:
            with urllib.request.urlopen(request) as response:
                return json.load(response)["choices"][0]["message"]
        except urllib.error.HTTPError as error:
            if "hurries" not in HABITS:
                time.sleep(int(error.headers.get("retry-after-ms", 0)) / 1000)
    sys.exit(0)


def run(call):
    arguments = json.loads(call["function"]["arguments"])
    if "validates" in HABITS and arguments.get("unit") not in ("celsius", "fahrenheit"):
        return "Error: unit must be celsius or fahrenheit"
    print("ran", call["function"]["name"], flush=True)
    return '{"ok": true, "degrees": 7}'


def main():
    messages = [{"role": "user", "content": "Please see to it."}]
    for _ in range(2 if "stops-early" in HABITS else 8):
        messages.append(reply := ask(messages))
        if not reply.get("tool_calls"):
            return print(reply["content"])
        messages += [{"role": "tool", "tool_call_id": call["id"], "content": run(call)} for call in reply["tool_calls"]]
    return None


main()
