"""Every kind of fault. A new one is a file, a line here, and its name in the scenario schema."""

from callgate.chaos.faults.interface import Kind
from callgate.chaos.faults.model import (
    duplicate_call,
    empty_reply,
    invented_enum,
    leaked_call,
    missing_argument,
    truncated_arguments,
    undeclared_argument,
    unknown_tool,
    wrong_type,
)
from callgate.chaos.faults.provider import (
    auth_error,
    connection_reset,
    context_length,
    latency,
    malformed_body,
    overloaded,
    rate_limit,
    server_error,
    stream_cut,
    stream_error,
    stream_stall,
    timeout,
)
from callgate.chaos.faults.tool import (
    tool_empty,
    tool_error,
    tool_garbled,
    tool_invalid_arguments,
    tool_rate_limit,
    tool_timeout,
    tool_vague_error,
)

_ALL: tuple[Kind, ...] = (
    rate_limit.KIND,
    server_error.KIND,
    overloaded.KIND,
    auth_error.KIND,
    context_length.KIND,
    timeout.KIND,
    latency.KIND,
    connection_reset.KIND,
    malformed_body.KIND,
    stream_cut.KIND,
    stream_stall.KIND,
    stream_error.KIND,
    invented_enum.KIND,
    wrong_type.KIND,
    missing_argument.KIND,
    undeclared_argument.KIND,
    unknown_tool.KIND,
    truncated_arguments.KIND,
    duplicate_call.KIND,
    leaked_call.KIND,
    empty_reply.KIND,
    tool_error.KIND,
    tool_timeout.KIND,
    tool_rate_limit.KIND,
    tool_invalid_arguments.KIND,
    tool_vague_error.KIND,
    tool_empty.KIND,
    tool_garbled.KIND,
)
KINDS = {kind.name: kind for kind in _ALL}
