"""The statuses, bodies and headers with which the real providers refuse, so that an SDK's own handling runs."""

import math

from msgspec import Struct

from callgate.core.errors import ErrorResponse, ProviderError
from callgate.core.http import Headers
from callgate.dialects.documents import new_id, write


class _Shape(Struct, frozen=True):
    status: int
    type: str
    message: str
    code: str | None = None
    param: str | None = None


_OPENAI: dict[ProviderError, _Shape] = {
    "rate_limit": _Shape(429, "requests", "Rate limit reached for requests per min (RPM).", "rate_limit_exceeded"),
    "server_error": _Shape(500, "server_error", "The server had an error while processing your request."),
    "overloaded": _Shape(503, "service_unavailable_error", "The server is overloaded.", "server_is_overloaded"),
    "auth_error": _Shape(401, "invalid_request_error", "Incorrect API key provided.", "invalid_api_key"),
    "context_length": _Shape(
        400,
        "invalid_request_error",
        "This model's maximum context length is 128000 tokens. Your input exceeds the context window.",
        "context_length_exceeded",
        "messages",
    ),
    "timeout": _Shape(504, "server_error", "Request timed out.", "timeout"),
}
_ANTHROPIC: dict[ProviderError, _Shape] = {
    "rate_limit": _Shape(429, "rate_limit_error", "This request would exceed the rate limit for your organization."),
    "server_error": _Shape(500, "api_error", "Internal server error"),
    "overloaded": _Shape(529, "overloaded_error", "Overloaded"),
    "auth_error": _Shape(401, "authentication_error", "invalid x-api-key"),
    "context_length": _Shape(400, "invalid_request_error", "prompt is too long: 204800 tokens > 200000 maximum"),
    "timeout": _Shape(504, "timeout_error", "Request timed out"),
}
_JSON = ("content-type", "application/json")
_REQUESTS_A_MINUTE = "500"


def refusal(dialect: str, error: ProviderError, retry_after_s: float | None) -> tuple[int, Headers, bytes]:
    return (_anthropic if dialect == "messages" else _openai)(dialect, error, retry_after_s)


def in_stream(dialect: str) -> ErrorResponse:
    """What each provider most often reports once a stream has begun."""
    shape = _ANTHROPIC["overloaded"] if dialect == "messages" else _OPENAI["server_error"]
    return ErrorResponse(shape.status, shape.type, shape.type, shape.message, "fault")


def _openai(dialect: str, error: ProviderError, retry_after_s: float | None) -> tuple[int, Headers, bytes]:
    shape = _OPENAI[error]
    headers = [_JSON, ("x-request-id", new_id("req_", 24)), *_retry_after(retry_after_s, in_ms=True)]
    if error == "rate_limit":
        headers += [
            ("x-ratelimit-limit-requests", _REQUESTS_A_MINUTE),
            ("x-ratelimit-remaining-requests", "0"),
            ("x-ratelimit-reset-requests", f"{retry_after_s or 0:g}s"),
        ]
    param = "input" if shape.param and dialect == "responses" else shape.param
    body = {"error": {"message": shape.message, "type": shape.type, "param": param, "code": shape.code}}
    return shape.status, headers, write(body)


def _anthropic(dialect: str, error: ProviderError, retry_after_s: float | None) -> tuple[int, Headers, bytes]:
    shape, request_id = _ANTHROPIC[error], new_id("req_", 24)
    # Anthropic sends whole seconds, but its SDK reads milliseconds too, which lets a scenario be quick.
    headers = [_JSON, ("request-id", request_id), *_retry_after(retry_after_s, in_ms=bool((retry_after_s or 0) % 1))]
    if error == "rate_limit":
        headers += [
            ("anthropic-ratelimit-requests-limit", _REQUESTS_A_MINUTE),
            ("anthropic-ratelimit-requests-remaining", "0"),
        ]
    body = {"type": "error", "error": {"type": shape.type, "message": shape.message}, "request_id": request_id}
    return shape.status, headers, write(body)


def _retry_after(wait_s: float | None, in_ms: bool) -> Headers:
    if wait_s is None:
        return []
    whole = ("retry-after", str(math.ceil(wait_s)))
    return [whole, ("retry-after-ms", str(round(wait_s * 1000)))] if in_ms else [whole]
