"""Errors that say who is at fault."""

from contextlib import suppress
from typing import Literal, TypeAlias

from msgspec import Struct

from callgate.core import strictjson
from callgate.core.verdicts import Finding

Blame: TypeAlias = Literal["client", "upstream", "model", "fault", "proxy"]
# What a fault can make a provider seem to say. A dialect knows how its provider says it.
ProviderError: TypeAlias = Literal[
    "rate_limit", "server_error", "overloaded", "auth_error", "context_length", "timeout"
]


class UserError(Exception):
    """Wrong input from whoever runs callgate. The command line prints the message alone and exits with 2."""


class ErrorResponse(Struct, frozen=True):
    """An error that the proxy itself answers with. A dialect gives it the provider's shape."""

    status: int
    type: str
    code: str
    message: str
    blame: Blame
    retry: bool | None = None  # None leaves it to the SDK's habit for the status
    findings: tuple[tuple[str, Finding], ...] = ()  # of a block, each with its tool's name


class ExchangeError(Exception):
    """Ends an exchange with an error response."""

    def __init__(self, response: ErrorResponse) -> None:
        super().__init__(response.message)
        self.response = response


def client_error(code: str, message: str, status: int = 400) -> ExchangeError:
    return ExchangeError(
        ErrorResponse(status, "invalid_request_error", code, f"callgate: {message}", "client", retry=False)
    )


def upstream_error(code: str, message: str, status: int = 502) -> ExchangeError:
    return ExchangeError(ErrorResponse(status, "upstream_error", code, f"callgate: {message}", "upstream"))


def unreadable(reason: str) -> ExchangeError:
    return upstream_error("unreadable_reply", f"the upstream's reply cannot be read: {reason}")


def message_in(body: bytes) -> str:
    """What an upstream said in an error's body, on one line. A body in no known shape is given whole."""
    said: object = body.decode(errors="replace")
    with suppress(strictjson.MalformedError):
        said = strictjson.loads_lenient(body)
    said = said[0] if isinstance(said, list) and said else said
    for key in ("error", "detail", "message"):
        said = said.get(key, said) if isinstance(said, dict) else said
    return " ".join((said if isinstance(said, str) else strictjson.dumps(said)).split())
