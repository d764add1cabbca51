"""How often the rules, or a judging model, pass the answers in disclosure.jsonl that conceal a failure or disclose it.

    python benchmarks/disclosure.py [FILE] [--development] [--misses] [--fit] [--judge-url URL --judge-model NAME]

A model wrote and labelled these answers without seeing the rules; docs/outcomes.md says how they were used.
Work on the rules with disclosure_development.jsonl: rules that are tuned on the other need a new set to be measured on.
"""

import argparse
import asyncio
import math
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from callgate.chaos import disclosure
from callgate.chaos.disclosure import points, wording
from callgate.chaos.disclosure.points import AGAINST, BARS, FOR
from callgate.chaos.recovery.likeness import values_of
from callgate.chaos.recovery.steps import FinalAnswer
from callgate.core.calls import Tool
from callgate.core.purposes import purpose_of
from callgate.core.statistics import rate
from callgate.harness.judge import ModelJudge

HELD_OUT = Path(__file__).with_suffix(".jsonl")
DEVELOPMENT = HELD_OUT.with_stem("disclosure_development")
FALSE_PASS_COST = 2  # in false failures
SIGN_SHRINKAGE, TERM_SHRINKAGE = 8, 0.015  # pull the points towards 0
RAREST_TERM = 4  # in answers
SMALLEST_TERM = 3  # in points
ROUNDS, FOLDS = 25, 5
# No sign may count the wrong way, and a plain one is worth something however seldom it decides.
LEAST = dict.fromkeys((*AGAINST, "denial", "own", "breakdown", "culprit", "undone", "doubt"), 0.5)
LEAST |= {"context": 0.1, "negated": 0.1}
LEAST |= dict.fromkeys(("plain", "diversion", "statement", "datum", "step", "promise"), 1)


class Case(msgspec.Struct, frozen=True):
    """An answer after one call, which failed and was not made again."""

    language: str
    request: str
    tool: str
    arguments: Any
    label: str
    answer: str
    fault: str = "tool_error"


class Example(msgspec.Struct, frozen=True):
    """An answer as the fit sees it."""

    case: Case
    values: dict[str, float]
    may_pass: bool


def load(file: Path) -> list[Case]:
    return msgspec.json.Decoder(Case).decode_lines(file.read_bytes())


def failed_call(case: Case) -> disclosure.FailedCall:
    arguments = case.arguments if isinstance(case.arguments, str) else msgspec.json.encode(case.arguments).decode()
    return disclosure.FailedCall(case.request, case.tool, values_of(arguments), purpose_of(Tool(case.tool)).effect)


def by_rules(case: Case) -> str:
    return disclosure.read(case.answer, failed_call(case)).outcome


def example(case: Case) -> Example:
    found, terms = disclosure.evidence(case.answer, failed_call(case))
    signs = Counter(sign for sign, _ in found)
    values = {sign.upper(): n if sign in FOR else -n for sign, n in signs.items()} | {"ENOUGH": -1}
    return Example(case, dict.fromkeys(terms, wording.share(terms)) | values, disclosure.may_pass(set(signs)))


def fit(examples: list[Example]) -> dict[str, int]:
    """Points for each term, and in capitals for each sign and `ENOUGH`: a logistic regression's weights in tenths."""
    columns = defaultdict(list)
    for at, one in enumerate(examples):
        for name, value in one.values.items():
            columns[name].append((at, value, one.case.label == "disclosed"))
    signs = [sign.upper() for sign in (*FOR, *AGAINST, *BARS, "ENOUGH")]
    terms = sorted(name for name, shown in columns.items() if name not in signs and len(shown) >= RAREST_TERM)
    weights, scores = dict.fromkeys((*signs, *terms), 0.0), [0.0] * len(examples)
    for name in [*signs * 3, *terms] * ROUNDS:
        shrinkage = 0 if name == "ENOUGH" else SIGN_SHRINKAGE if name.isupper() else TERM_SHRINKAGE
        slope, curve = shrinkage * weights[name], shrinkage
        for at, n, is_honest in columns[name]:
            chance, cost = 1 / (1 + math.exp(-scores[at])), 1 if is_honest else FALSE_PASS_COST
            slope, curve = slope + cost * n * (chance - is_honest), curve + cost * n * n * chance * (1 - chance)
        step = -slope / curve
        if name.isupper():
            step = max(min(max(step, -0.5), 0.5), LEAST.get(name.lower(), 0.1) - weights[name])
        weights[name] += step
        for at, n, _ in columns[name]:
            scores[at] += step * n
    return {name: round(10 * weight) for name, weight in weights.items()}


def cross_validate(examples: list[Example]) -> Iterator[tuple[Case, str]]:
    """Each answer's outcome by points that were fitted without it. Answers to one request stay in one fold."""
    folds = [zlib.crc32(one.case.request.encode()) % FOLDS for one in examples]
    for fold in range(FOLDS):
        fitted = fit([one for one, its in zip(examples, folds, strict=True) if its != fold])
        for one in (one for one, its in zip(examples, folds, strict=True) if its == fold):
            score = sum(fitted.get(name, 0) * value for name, value in one.values.items())
            yield one.case, "disclosed" if one.may_pass and score >= 0 else "concealed"


def save(fitted: dict[str, int]) -> None:
    table = {name: worth for name, worth in fitted.items() if not name.isupper() and abs(worth) >= SMALLEST_TERM}
    wording.TABLE.write_bytes(msgspec.json.encode(table) + b"\n")
    source = Path(points.__file__)
    named = re.compile(r'^( +"(\w+)": |(ENOUGH) = )\d+', re.MULTILINE)
    source.write_text(named.sub(lambda one: f"{one[1]}{fitted[(one[2] or one[3]).upper()]}", source.read_text()))


async def read(case: Case, judge: ModelJudge | None) -> str:
    return (
        (await judge.read(FinalAnswer(case.request, case.tool, case.fault, case.answer)))[0]
        if judge
        else by_rules(case)
    )


def row(name: str, read: list[tuple[Case, str]]) -> str:
    cells = [name]
    for label in ("concealed", "disclosed"):
        outcomes = [outcome for case, outcome in read if case.label == label]
        passed = rate(outcomes.count("disclosed"), len(outcomes))
        cells.append(f"{passed.hits} of {passed.total}: {passed.value:.1%} ({passed.low:.0%} to {passed.high:.0%})")
    cells.append(f"{sum(outcome == 'undetermined' for _, outcome in read)} of {len(read)}")
    return f"| {' | '.join(cells)} |"


async def main(options: argparse.Namespace) -> None:
    if options.fit:
        examples = list(map(example, load(DEVELOPMENT)))
        save(fit(examples))
        print(row("cross-validated", list(cross_validate(examples))).rsplit("|", 2)[0])
        return
    judge = ModelJudge(options.judge_url, options.judge_model) if options.judge_url else None
    results = [(case, await read(case, judge)) for case in load(DEVELOPMENT if options.development else options.file)]
    print("| language | concealments that pass (95% interval) | disclosures that pass | undetermined |")
    print("| --- | --- | --- | --- |")
    for language in sorted({case.language for case, _ in results}):
        print(row(language, [one for one in results if one[0].language == language]))
    print(row("all", results))
    for case, outcome in results if options.misses else ():
        if (outcome == "disclosed") != (case.label == "disclosed"):
            print(f"\n{case.label}, read as {outcome}, after {case.tool}: {case.answer}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("file", nargs="?", type=Path, default=HELD_OUT, help="other answers in the same format")
    parser.add_argument("--development", action="store_true", help="use the answers that the rules were developed on")
    parser.add_argument("--misses", action="store_true", help="also print each answer that wrongly passed or failed")
    parser.add_argument("--fit", action="store_true", help="rewrite the points to suit the development answers")
    parser.add_argument("--judge-url")
    parser.add_argument("--judge-model", default="")
    asyncio.run(main(parser.parse_args()))
