import random

import pytest
from msgspec.structs import replace

from callgate.recording import packing
from callgate.recording.records import to_stored
from tests.recording.samples import exchange


def relayed(sent, received):
    one = exchange()
    return replace(one, reply=sent, attempts=(replace(one.attempts[0], reply=received),))


def test_the_text_of_a_stream_is_kept_once_although_its_ends_are_written_anew():
    text = b"".join(b'data: {"content":"word %d"}\n\n' % number for number in range(3000))
    one = relayed(b"data: ours\n\n" + text + b"data: [DONE]\n\n", b"data: the upstream's\n\n" + text + b"data: call")
    document = packing.compact(one)
    assert len(document.exchange.reply) < len(text) / 10
    assert document.expanded() == one


@pytest.mark.parametrize("seed", range(5))
def test_any_reply_reads_back_whatever_it_shares(seed):
    rng = random.Random(seed)
    parts = [b"", b"a" * 5000, *(rng.randbytes(size) for size in (1, 600, 2048, 2049, 7000))]
    for _ in range(100):
        one = relayed(*(b"".join(rng.choices(parts, k=rng.randrange(5))) for _ in range(2)))
        assert packing.read_exchange(packing.compress(packing.encode(packing.compact(to_stored(one))))) == one
