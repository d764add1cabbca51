import re
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from callgate.dialects import sse

STREAMS = st.lists(st.sampled_from([b"\r", b"\n", b"\r\n", b"data: a", b": b" * 700, "\u2028".encode(), b"\x0b"])).map(
    b"".join
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(STREAMS, st.lists(st.integers(0, 60)))
def test_where_a_stream_is_cut_never_changes_its_events(stream, cuts):
    splitter, edges = sse.Splitter(), [0, *sorted(cuts), len(stream) + 61]
    blocks = [block for start, end in pairwise(edges) for block in splitter.feed(stream[start:end])]
    assert [*blocks, splitter.flush()] == re.sub(rb"\r\n?", b"\n", stream).split(b"\n\n")


def test_data_lines_are_joined_and_other_lines_ignored():
    assert sse.parse(b"id: 1\nevent: ping\n: note\ndata: [1,\ndata:2]") == ("ping", b"[1,\n2]")
