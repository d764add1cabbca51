import json
import random

import pytest

from callgate.dialects import DIALECTS
from callgate.recording.privacy.censor import Censor
from callgate.recording.writing.splitter import SegmentCache
from tests.recording.samples import TOOLS, assistant, prose, user

STYLES = [{}, {"separators": (",", ":")}, {"indent": 2}, {"ensure_ascii": False}]


def bodies(seed, key):
    """Requests of conversations that grow, branch and get trimmed, in turn."""
    chance = random.Random(seed)
    histories = [[{"role": "system", "content": "Правила. " * chance.choice([1, 50])}] for _ in range(3)]
    style, tools_first = chance.choice(STYLES), chance.random() < 0.5
    for _ in range(40):
        history = chance.choice(histories)
        if chance.random() < 0.2:
            del history[chance.randrange(len(history)) + 1 :]
        if chance.random() < 0.1:
            del history[1:3]
        history += [make(prose(chance.randrange(9), chance.choice([1, 80])) + '"}],') for make in (assistant, user)]
        fields = [(key, history), ("tools", TOOLS * chance.choice([1, 1, 2])), ("seed", chance.choice([1, 1, 22]))]
        yield json.dumps(dict(fields[::-1] if tools_first else fields), **style).encode()


def split(splitter, body):
    return [(piece.kind, piece.raw) for piece in splitter.split(body, Censor((), b""))]


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_what_was_seen_before_never_changes_how_a_request_is_split(dialect):
    for seed in range(12):
        splitter = SegmentCache(dialect.layout)
        for body in bodies(seed, dialect.history_key):
            pieces = split(splitter, body)
            assert pieces == split(SegmentCache(dialect.layout), body)
            entries = [json.loads(raw.lstrip(b",")) for kind, raw in pieces if kind == "entry"]
            assert entries == json.loads(body)[dialect.history_key]


def test_the_pieces_of_a_damaged_request_still_join_to_it():
    chance, splitter = random.Random(1), SegmentCache(DIALECTS["chat"].layout)
    for seed in range(25):
        for body in bodies(seed, "messages"):
            at = chance.randrange(len(body))
            junk = chance.choice([b"", b" ", b'"', b"]", b"},{", b"\\ud800", b"\xff", b',"messages":[]', b"NaN"])
            for variant in (body, body[:at] + junk + body[at + chance.choice([0, 1, 500]) :]):
                assert b"".join(raw for _, raw in split(splitter, variant)) == variant


def test_a_request_that_only_a_lenient_parser_reads_is_still_split_by_message():
    body = b'\xef\xbb\xbf{"t":NaN,"messages":[{"role":"user","content":"\\ud83d"},{"role":"user","content":"\xff"}]}'
    assert [kind for kind, _ in split(SegmentCache(DIALECTS["chat"].layout), body)] == [
        "frame",
        "entry",
        "entry",
        "frame",
    ]
