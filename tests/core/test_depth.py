import json
import random

from callgate.core.strictjson import too_deep


def test_the_limit_is_exact_however_the_levels_are_spread():
    rng = random.Random(0)
    for _ in range(200):
        levels, gap = rng.choice([3, 199, 200, 201, 260]), rng.choice([0, 40, 100, 900])
        before = json.dumps("]}" * rng.randrange(300) + "x" * rng.randrange(9000))
        kinds = [rng.choice([("[", "]"), ('{"a":', "}")]) for _ in range(levels - 1)]
        opening, closing = ((" " * gap).join(side) for side in zip(*kinds, strict=True))
        assert too_deep(f"[{before},{opening}0{closing[::-1]}]".encode()) == (levels > 200)


def test_a_body_much_like_an_earlier_one_is_judged_by_itself():
    flat = b"[" + b" " * 20_000 + b"]"
    deep = b"[" + b"[" * 200 + b" " * 60 + b"]" * 200 + flat[461:]  # the same in every 256th byte
    assert [too_deep(body) for body in (flat, deep, flat)] == [False, True, False]


def hidden_tower(levels):
    return '["]",' * levels + "0" + "]" * levels


def test_brackets_in_strings_hide_nothing_from_the_exact_look():
    assert [too_deep(hidden_tower(levels).encode(), exactly=True) for levels in (200, 201)] == [False, True]
