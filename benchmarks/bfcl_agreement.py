"""How often callgate's BFCL scorer agrees with BFCL's own checker, on right and on mutated answers.

    python benchmarks/bfcl_agreement.py

The checker is imported from the pinned wheel, so this script, unlike `callgate bench`, runs code from it.
Exits with 1 if the two differ in any way that docs/bench.md does not list.
"""

import copy
import itertools
import json
import random
import sys
import tempfile
import zipfile
from collections import Counter, defaultdict
from pathlib import Path
from types import SimpleNamespace

from callgate.bench.bfcl import load_bfcl
from callgate.bench.bfcl.wheel import cached_wheel
from callgate.bench.cases import CallBatch, PlayedTurn
from callgate.core.calls import Call

SEED = 7
RIGHT_ANSWERS = 4  # a case; each gets every mutation that applies to it


class Oracle:
    def __init__(self, folder):
        # The real module imports every vendor's SDK, and the checker needs one flag from it.
        models = defaultdict(lambda: SimpleNamespace(underscore_to_dot=True))
        sys.modules["bfcl_eval.constants.model_config"] = SimpleNamespace(MODEL_CONFIG_MAPPING=models)
        sys.path.insert(0, str(folder))
        from bfcl_eval.constants.enums import Language
        from bfcl_eval.eval_checker.ast_eval.ast_checker import ast_checker

        self._check, self._python = ast_checker, Language.PYTHON

    def passes(self, category, functions, truth, calls):
        """None if the checker raises."""
        try:
            decoded = [{call.name: json.loads(call.arguments)} for call in calls]
        except ValueError:
            decoded = []
        if category.endswith("relevance"):  # restated: BFCL's runner decides these, and it needs every SDK
            return bool(decoded) != category.endswith("irrelevance")
        try:
            return self._check(functions, decoded, truth, self._python, category, "model")["valid"]
        except (AttributeError, TypeError, KeyError):
            return None


def pick(allowed, rng):
    """Members of objects are left out where the answer allows it."""
    value = rng.choice(allowed) if isinstance(allowed, list) and allowed else allowed
    if isinstance(value, list):
        return [pick([item], rng) for item in value]
    if isinstance(value, dict):
        return {key: chosen for key, inner in value.items() if (chosen := pick(inner, rng)) != ""}
    return value


def right_answer(functions, truth, rng):
    if truth is None:
        return [(rng.choice(functions)["name"].replace(".", "_"), {"x": 1})] if functions else []
    return [(name.replace(".", "_"), pick([allowed], rng)) for call in truth for name, allowed in call.items()]


def other_values(value):
    yield from (("null", None), ("empty text", ""), ("empty list", []), ("as text", json.dumps(value)))
    yield from (("in a list", [value]), ("true", True), ("an object", {"a": 1}))
    if isinstance(value, str):
        yield from (("upper case", value.upper()), ("punctuated", f"{value}._ "), ("other text", value + "x"))
    elif isinstance(value, bool):
        yield from (("negated", not value), ("as a number", int(value)))
    elif isinstance(value, int | float):
        yield from (("off by one", value + 1), ("as a float", float(value)), ("as an integer", int(value)))
    elif isinstance(value, list):
        yield from (("reversed", value[::-1]), ("shorter", value[:-1]), ("longer", value + value[:1]))
    elif isinstance(value, dict):
        yield from (("key added", {**value, "extra": 1}), ("key dropped", dict(list(value.items())[1:])))


def places(holder):
    """Every value at any depth, as its container and key."""
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        yield holder, key
        if isinstance(value, dict | list):
            yield from places(value)


def as_calls(answer):
    return [Call("", name, json.dumps(arguments)) for name, arguments in answer]


def mutations(answer, rng):
    yield "no call", []
    if not answer:
        return
    (name, arguments), rest = answer[0], answer[1:]
    yield "call repeated", as_calls([*answer, answer[0]])
    yield "call replaced by another", as_calls([answer[-1], *rest])
    yield "shuffled", as_calls(rng.sample(answer, len(answer)))
    yield "wrong tool", as_calls([(name + "x", arguments), *rest])
    yield "argument added", as_calls([(name, {**arguments, "extra": 1}), *rest])
    yield "broken JSON", [Call("", name, json.dumps(arguments)[:-1]), *as_calls(rest)]
    for key in arguments:
        yield "argument dropped", as_calls([(name, {k: v for k, v in arguments.items() if k != key}), *rest])
    changed = copy.deepcopy(answer)
    if spots := [spot for _, each in changed for spot in places(each)]:
        holder, key = rng.choice(spots)
        for kind, value in list(other_values(holder[key])):
            holder[key] = value
            yield kind, as_calls(changed)


def by_id(path):
    lines = path.read_text(encoding="utf-8").strip().split("\n") if path.exists() else []
    return {entry["id"]: entry for entry in map(json.loads, lines)}


def difference(oracle, category, functions, truth, calls, kind, ours):
    theirs = oracle.passes(category, functions, truth, calls)
    if theirs == ours:
        return None
    if theirs is None and not ours:
        return "listed: BFCL's checker raises, and ours fails the answer"
    if kind == "broken JSON" and category.endswith("irrelevance") and theirs:
        return "listed: a call with broken JSON is still a call"
    orders = itertools.permutations(calls)
    if ours and any(oracle.passes(category, functions, truth, order) for order in orders):
        return "listed: BFCL passes the same calls in another order"
    return "UNLISTED"


def compare(folder):
    oracle, rng, data = Oracle(folder), random.Random(SEED), folder / "bfcl_eval/data"
    counts, differences = defaultdict(Counter), Counter()
    for category, cases in itertools.groupby(load_bfcl(data, print).cases, lambda case: case.category):
        questions, answers = (by_id(data / place / f"BFCL_v4_{category}.json") for place in ("", "possible_answer"))
        for case in cases:
            functions, truth = questions[case.id]["function"], answers.get(case.id, {}).get("ground_truth")
            tried = {}
            for answer in [right_answer(functions, truth, rng) for _ in range(RIGHT_ANSWERS)]:
                for kind, calls in [("unchanged", as_calls(answer)), *mutations(answer, rng)]:
                    tried.setdefault(tuple(calls), kind)
            counts[category]["cases"] += 1
            for calls, kind in tried.items():
                ours = case.scripts["en"].score((PlayedTurn((CallBatch(calls),)),)).passed
                differs = difference(oracle, category, functions, truth, calls, kind, ours)
                counts[category].update(answers=1, passing=ours, differing=bool(differs))
                differences.update([differs] if differs else [])
                if differs == "UNLISTED":
                    print(f"{case.id} ({kind}): ours {ours}: {calls}", file=sys.stderr)
    return counts, differences


def main():
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(cached_wheel(print)) as wheel:
        wheel.extractall(folder)
        counts, differences = compare(Path(folder))
    columns = ("cases", "answers", "passing", "differing")
    print(f"{'':24}" + "".join(f"{column:>11}" for column in columns))
    for category, count in {**counts, "all": sum(counts.values(), Counter())}.items():
        print(f"{category:24}" + "".join(f"{count[column]:11,}" for column in columns))
    for reason, count in differences.most_common():
        print(f"{count:7,}  {reason}")
    return int("UNLISTED" in differences)


if __name__ == "__main__":
    sys.exit(main())
