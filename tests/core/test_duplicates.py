import json
import random

import pytest

from callgate.core import strictjson

KEYS = ['"a"', '"\\u0061"', '"b"', '"\\""', '"\\u0022"', '"\\\\"', '"é"', '""']
SCALARS = [*KEYS, '"\\u0022\\u0022"', '"\\\\u0022"', '"\\ud83d"', "1", "1.5", "1" + "0" * 30, "null", "true"]


def document(rng, depth=0):
    if depth and (depth > 2 or rng.random() < 0.6):
        return rng.choice(SCALARS)
    values = [document(rng, depth + 1) for _ in range(rng.randrange(4))]
    if rng.random() < 0.3:
        return f"[{', '.join(values)}]"
    return "{" + ",".join(f"{rng.choice(KEYS)}: {value}" for value in values) + "}"


def test_a_key_that_is_given_twice_always_shows_however_it_is_spelled():
    rng, twice = random.Random(0), 0
    for _ in range(3000):
        text = document(rng)
        pairs = json.loads(text, object_pairs_hook=list)
        lenient = strictjson.loads_lenient(text.encode())
        assert json.loads(strictjson.dumps(lenient), object_pairs_hook=list) == pairs, text
        if json.loads(json.dumps(json.loads(text)), object_pairs_hook=list) == pairs:
            assert strictjson.loads(text) == json.loads(text), text
        else:
            twice += 1
            with pytest.raises(strictjson.MalformedError, match="given twice"):
                strictjson.loads(text)
    assert twice > 300
