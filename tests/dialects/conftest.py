import asyncio

import pytest

from tests.support import wire
from tests.support.in_process import in_pieces, play, policy_from


@pytest.fixture
def through(tmp_path):
    """Plays replies through the pipeline whole, in small pieces and byte by byte, and gives each exchange."""

    def run(dialect, *replies, stream=True, policy=None, **fields):
        loaded = policy_from(tmp_path, policy or {})
        request = wire.request(dialect, stream, **fields)
        return [
            asyncio.run(play(loaded, dialect, request, *(in_pieces(reply, size) for reply in replies)))
            for size in (10**7, 13, 1)
        ]

    return run
