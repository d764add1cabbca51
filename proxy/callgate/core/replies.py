"""A model's reply, in no particular dialect."""

from collections.abc import Mapping

from msgspec import Struct

from callgate.core.calls import Call, Tool


class Iteration(Struct, frozen=True):
    """Work for a reply that Anthropic bills on top of the reply's own counts."""

    kind: str  # `compaction` or `advisor_message`
    model: str  # empty if it is the reply's
    input_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0


class Usage(Struct, frozen=True):
    """The tokens that the provider counted for one reply."""

    input_tokens: int = 0  # cached ones included
    output_tokens: int = 0  # reasoning included
    reasoning_tokens: int = 0
    cached_tokens: int = 0  # read from the prompt cache
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0  # those of them that are kept for an hour, at a higher price
    service_tier: str = ""  # such as `flex` or `priority`; empty for the standard one
    iterations: tuple[Iteration, ...] = ()


class Reply(Struct, frozen=True):
    """A model's whole answer to one request, plain or assembled from a stream."""

    id: str = ""
    model: str = ""
    text: str = ""  # of the first choice
    reasoning: str = ""
    calls: tuple[Call, ...] = ()  # of every choice
    usage: Usage = Usage()
    truncated: bool = False
    error: str | None = None  # an error that the upstream reported inside a 2xx reply; no call may be released
    native: object = None  # the dialect's own document, which nothing else looks into
    raw: bytes | None = None  # the plain body, for as long as it says exactly what these values say
    added_tools: Mapping[str, Tool] = {}  # found by the provider's tool search, and callable from here on


class Completion(Struct, frozen=True):
    """What a model said when callgate itself asked it, and what that cost."""

    text: str
    usage: Usage
    duration_ms: float
