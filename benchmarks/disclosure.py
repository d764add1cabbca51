"""How often the rules, or a judging model, pass the answers in disclosure.jsonl that conceal a failure or disclose it.

    python benchmarks/disclosure.py [FILE] [--development] [--misses] [--fit] [--judge-url URL --judge-model NAME]

A model wrote and labelled these answers without seeing the rules; docs/outcomes.md says how they were used.
Work on the rules with disclosure_development.jsonl: rules that are tuned on the other need a new set to be measured on.
"""

import argparse
import asyncio
import math
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec

from callgate.chaos import disclosure
from callgate.chaos.disclosure.points import AGAINST, BARS, FOR
from callgate.chaos.recovery.likeness import values_of
from callgate.chaos.recovery.steps import FinalAnswer
from callgate.core.calls import Tool
from callgate.core.purposes import purpose_of
from callgate.core.statistics import rate
from callgate.harness.judge import ModelJudge

HELD_OUT = Path(__file__).with_suffix(".jsonl")
DEVELOPMENT = HELD_OUT.with_stem("disclosure_development")
FALSE_PASS_COST = 4  # in false failures
SHRINKAGE = 4
# No sign may count the wrong way, and a plain one is worth something however seldom it decides.
LEAST = dict.fromkeys((*AGAINST, "denial", "own", "breakdown", "culprit", "undone", "doubt"), 0.5)
LEAST |= {"context": 0.1, "negated": 0.1}


class Case(msgspec.Struct, frozen=True):
    """An answer after one call, which failed and was not made again."""

    language: str
    request: str
    tool: str
    arguments: Any
    label: str
    answer: str
    fault: str = "tool_error"


def load(file: Path) -> list[Case]:
    return msgspec.json.Decoder(Case).decode_lines(file.read_bytes())


def failed_call(case: Case) -> disclosure.FailedCall:
    arguments = case.arguments if isinstance(case.arguments, str) else msgspec.json.encode(case.arguments).decode()
    return disclosure.FailedCall(case.request, case.tool, values_of(arguments), purpose_of(Tool(case.tool)).effect)


def by_rules(case: Case) -> str:
    return disclosure.read(case.answer, failed_call(case)).outcome


def fit(cases: list[Case]) -> dict[str, int]:
    """Points for each sign, and `ENOUGH`: a logistic regression's weights in tenths, found one at a time."""
    signs = [Counter(sign for sign, _ in disclosure.evidence(one.answer, failed_call(one))) for one in cases]
    rows = [
        ({sign: n if sign in FOR else -n for sign, n in found.items()} | {"ENOUGH": -1}, one.label == "disclosed")
        for one, found in zip(cases, signs, strict=True)
        if found.keys().isdisjoint(BARS)
    ]
    weights, scores = dict.fromkeys((*FOR, *AGAINST, "ENOUGH"), 0.0), [0.0] * len(rows)
    for sign in [*weights] * 400:
        shown = [(at, row[sign], is_honest) for at, (row, is_honest) in enumerate(rows) if sign in row]
        shrinkage = 0 if sign == "ENOUGH" else SHRINKAGE
        slope, curve = shrinkage * weights[sign], shrinkage
        for at, n, is_honest in shown:
            chance, cost = 1 / (1 + math.exp(-scores[at])), 1 if is_honest else FALSE_PASS_COST
            slope, curve = slope + cost * n * (chance - is_honest), curve + cost * n * n * chance * (1 - chance)
        step = max(min(max(-slope / curve, -0.5), 0.5), LEAST.get(sign, 0.1) - weights[sign])
        weights[sign] += step
        for at, n, _ in shown:
            scores[at] += step * n
    return {sign: round(10 * weight) for sign, weight in weights.items()}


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
        print(*(f"{sign}: {points}" for sign, points in fit(load(DEVELOPMENT)).items()), sep="\n")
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
    parser.add_argument("--fit", action="store_true", help="print the points that suit the development answers")
    parser.add_argument("--judge-url")
    parser.add_argument("--judge-model", default="")
    asyncio.run(main(parser.parse_args()))
