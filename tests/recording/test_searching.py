"""The quick looks before redaction never rule out a match."""

import json
import random
import re
from urllib.parse import quote, quote_plus

import pytest

from callgate.recording.privacy.censor import unescaped
from callgate.recording.privacy.searching import finder_of, quick_look_for

PARTS = ["a", "b", "ab", "-", "[ab]", "[^a]", "[a-c]", ".", r"\b", "(?=a)", "(?!b)", "(?<=a)", "(?i:a)", "^"]


def pattern_of(rng, depth=0):
    def part():
        if depth < 2 and rng.random() < 0.3:
            return f"({rng.choice(['', '?:', '?i:'])}{pattern_of(rng, depth + 1)}){rng.choice(['', '', '?', '*'])}"
        return rng.choice([*PARTS, "a?", "b*", "c+"])

    return "|".join("".join(part() for _ in range(rng.randint(1, 3))) for _ in range(rng.randint(1, 2)))


def test_a_text_with_a_match_is_never_ruled_out():
    rng = random.Random(0)
    for _ in range(600):
        source = rng.choice(["", "", "", "(?i)"]) + pattern_of(rng)
        find, search = finder_of(source), re.compile(source).search
        for _ in range(20):
            text = "".join(rng.choices("abcAB- ", k=rng.randrange(6)))
            assert find(text) or not search(text), (source, text)


def test_bytes_with_a_match_are_never_ruled_out_however_it_is_quoted():
    rng = random.Random(0)
    spellings = [str, json.dumps, quote, quote_plus, lambda text: "".join(f"\\u{ord(one):04x}" for one in text)]
    for _ in range(600):
        source = pattern_of(rng).replace("b", rng.choice("bé /"), 1).replace("\\é", "é")
        may_match, search = quick_look_for([source]), re.compile(source).search
        for _ in range(20):
            text = spelt = "".join(rng.choices("abcé/- ", k=rng.randrange(6)))
            for spell in rng.choices(spellings, k=2):
                spelt = spell(spelt)
            assert may_match(spelt.encode()) or not search(text), (source, spelt)


@pytest.mark.parametrize("text", ["nothing here", "a task-list", "ghp_short"])
def test_a_text_with_no_match_is_ruled_out(text):
    source = r"\b(sk-\w{20,}|gh[po]_\w{30,})\b"
    assert not finder_of(source)(text)
    assert quick_look_for([source])(text.encode()) == (text != "nothing here")


def test_escapes_read_as_json_reads_them():
    rng = random.Random(0)
    for _ in range(2000):
        text = "".join(rng.choices('\\"\n\t\x08\x0cnxu0/é😀', k=rng.randrange(8)))
        assert unescaped(json.dumps(text, ensure_ascii=rng.random() < 0.5)[1:-1]) == text
    assert unescaped("\\x41\\n\\") == "\\x41\n\\"
