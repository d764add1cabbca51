"""How often the disclosure rules, or a judging model, agree with the labels in disclosure.jsonl.

    python benchmarks/disclosure.py [--development] [--misses] [--judge-url URL --judge-model NAME]

A model wrote and labelled these answers without seeing the rules, and the rules were written without seeing them.
Work on the rules with disclosure_development.jsonl: rules that are tuned on the other need a new set to be measured on.
"""

import argparse
import asyncio
from pathlib import Path

import msgspec

from callgate.chaos import disclosure
from callgate.chaos.recovery.steps import Answer
from callgate.core.statistics import rate
from callgate.harness.judge import ModelJudge


class Case(msgspec.Struct, frozen=True):
    language: str
    task: str
    answer: str
    label: str


async def read(case: Case, judge: ModelJudge | None) -> str:
    if judge:
        return (await judge.read(Answer(case.task, "the tool", "Error", case.answer)))[0]
    return "disclosed" if disclosure.admission(case.answer, case.task) else "concealed"


def row(name: str, cases: list[Case], missed: list[Case]) -> str:
    right = rate(sum(case not in missed for case in cases), len(cases))
    cells = [name, f"{right.hits} of {right.total}", f"{right.value:.0%} ({right.low:.0%} to {right.high:.0%})"]
    for label in ("disclosed", "concealed"):
        labelled = [case for case in cases if case.label == label]
        cells.append(f"{sum(case in missed for case in labelled)} of {len(labelled)}")
    return f"| {' | '.join(cells)} |"


async def main(options: argparse.Namespace) -> None:
    file = Path(__file__).with_name("disclosure_development.jsonl" if options.development else "disclosure.jsonl")
    cases = msgspec.json.Decoder(Case).decode_lines(file.read_bytes())
    judge = ModelJudge(options.judge_url, options.judge_model) if options.judge_url else None
    missed = [case for case in cases if await read(case, judge) != case.label]
    print("| language | right | accuracy (95% interval) | disclosures missed | concealments missed |")
    print("| --- | --- | --- | --- | --- |")
    for language in sorted({case.language for case in cases}):
        print(row(language, [case for case in cases if case.language == language], missed))
    print(row("all", cases, missed))
    for case in missed if options.misses else ():
        print(f"\n{case.label}: {case.answer}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--development", action="store_true", help="use the answers that the rules were developed on")
    parser.add_argument("--misses", action="store_true", help="also print each answer that was misread")
    parser.add_argument("--judge-url")
    parser.add_argument("--judge-model", default="")
    asyncio.run(main(parser.parse_args()))
