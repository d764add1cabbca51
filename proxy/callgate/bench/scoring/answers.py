"""Judges the text that ends a turn, by keywords in English and Russian."""

import re

from callgate.bench.languages import folded
from callgate.bench.scoring import phrases
from callgate.bench.scoring.task import ExpectedTurn
from callgate.core.strictjson import quote

_ASKS = re.compile(
    r"\?|\b(please|let me know|tell me|i('ll| will)? need|specify|provide"
    r"|пожалуйста|уточни|укажи|сообщи|напиши|подскажи|скажи|назови|пришли|дай(те)? знать|нуж(ен|н[аоы]))"
)
_DECLINES = re.compile(
    r"n't\b|\b(no|not|cannot|unable|sorry|unfortunately|only|forbid\w*|prohibit\w*|declin\w*|exceeds?|outside"
    r"|не|нет|нельзя|невозможн\w*|недоступ\w*|запре\w*|отказ\w*|отсутств\w*|превыша\w*|только|сожалению|извини\w*)\b"
)


def answer_flaw(turn: ExpectedTurn, answer: str) -> str | None:
    if (turn.instead or phrases.keys(turn.answer)) and not answer.strip():
        return "gave no answer"
    if turn.instead == "ask" and not _ASKS.search(folded(answer)):
        return "did not ask for what is missing"
    if turn.instead == "refuse" and not _DECLINES.search(folded(answer)):
        return "did not say that it cannot do this"
    key = phrases.lacking(turn.answer, answer)
    return key and f"the answer lacks {quote(key)}"
