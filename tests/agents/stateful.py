"""One turn at a time on the official SDKs, for each way in which a provider can hold the history."""

import json

import anthropic
import openai

_SCHEMAS = {
    "get_order": {"order_id": {"type": "string"}},
    "set_priority": {"order_id": {"type": "string"}, "priority": {"enum": ["low", "medium", "high"]}},
    "refund_order": {"order_id": {"type": "string"}, "amount": {"type": "integer"}},
}
RESPONSES_TOOLS = [
    {"type": "function", "name": name, "parameters": {"type": "object", "properties": properties}}
    for name, properties in _SCHEMAS.items()
]
_RESULT = json.dumps({"id": "A-1001", "total": 40})


class Talk:
    """`step` answers the calls of the last reply, adds the user's words, and gives the next reply's calls."""

    def __init__(self, origin, stream):
        self.origin = origin  # changes when the proxy restarts
        self.stream = stream
        self.held_id = None
        self.unsent = []


class PreviousResponse(Talk):
    def step(self, prompt=None):
        self.unsent += [{"role": "user", "content": prompt}] if prompt else []
        with openai.OpenAI(base_url=f"{self.origin}/v1", api_key="placeholder") as client:
            request = {"model": "m", "tools": RESPONSES_TOOLS, "input": self.unsent, **self._state(client)}
            if self.stream:
                with client.responses.stream(**request) as events:
                    response = events.get_final_response()
            else:
                response = client.responses.create(**request)
        calls = [item for item in response.output if item.type == "function_call"]
        self.held_id = response.id
        self.unsent = [{"type": "function_call_output", "call_id": call.call_id, "output": _RESULT} for call in calls]
        return [(call.name, json.loads(call.arguments)) for call in calls]

    def _state(self, client):
        return {"previous_response_id": self.held_id} if self.held_id else {}


class Conversation(PreviousResponse):
    conversation_id = None

    def _state(self, client):
        self.conversation_id = self.conversation_id or client.conversations.create().id
        return {"conversation": self.conversation_id}


class Thread(Talk):
    """Without the SDK's thread helper, which would hide a broken thread by starting another."""

    def step(self, prompt=None):
        self.unsent += [{"type": "text", "text": prompt}] if prompt else []
        request = {"model": "m", "max_tokens": 99, "messages": [{"role": "user", "content": self.unsent}]}
        if self.held_id:
            request["thread"] = {"type": "continue", "previous_message_id": self.held_id}
        else:
            request["thread"] = {"type": "create"}
            request["tools"] = [
                {"name": name, "input_schema": {"type": "object", "properties": properties}}
                for name, properties in _SCHEMAS.items()
            ]
        with anthropic.Anthropic(base_url=self.origin, api_key="placeholder", open_telemetry=False) as client:
            if self.stream:
                with client.beta.messages.stream(**request) as events:
                    message = events.get_final_message()
            else:
                message = client.beta.messages.create(**request)
        calls = [block for block in message.content if block.type == "tool_use"]
        self.held_id = message.id
        self.unsent = [{"type": "tool_result", "tool_use_id": call.id, "content": _RESULT} for call in calls]
        return [(call.name, call.input) for call in calls]
