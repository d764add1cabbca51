"""What an upstream said in an error's body. Every provider wraps it in its own way."""

from contextlib import suppress

from callgate.core import strictjson


def message_in(body: bytes) -> str:
    """On one line. A body in no known shape is given whole."""
    said: object = body.decode(errors="replace")
    with suppress(strictjson.MalformedError):
        said = strictjson.loads_lenient(body)
    said = said[0] if isinstance(said, list) and said else said
    for key in ("error", "detail", "message"):
        said = said.get(key, said) if isinstance(said, dict) else said
    return " ".join((said if isinstance(said, str) else strictjson.dumps(said)).split())
