import asyncio

import pytest

from tests.support import wire
from tests.support.in_process import in_pieces, play, policy_from
from tests.support.strict import StrictProvider


@pytest.fixture
def through(tmp_path):
    """Plays replies through the pipeline whole, in small pieces and byte by byte, and gives each exchange.

    The upstream is strict, and a request that it refuses fails the test.
    """

    def run(dialect, *replies, stream=True, policy=None, **fields):
        loaded = policy_from(tmp_path, policy or {})
        request = wire.request(dialect, stream, **fields)
        exchanges = []
        for size in (10**7, 13, 1):
            provider, pieces = StrictProvider(), [in_pieces(reply, size) for reply in replies]
            exchanges.append(asyncio.run(play(loaded, dialect, request, *pieces, provider=provider)))
            assert not provider.refusals
        return exchanges

    return run
