import random

import pytest

from callgate.bench.scoring import phrases


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("71770.75", "In all: €71,770.75."),
        ("71770.75", "Всего 71\u202f770,75 евро"),
        ("1320", "1,320.00 EUR"),
        ("583.33", "about 583.3333"),
        ("87.5", "$87.50"),
        ("12", "11, 12 and 13"),
        ("6", "−6°C"),
        ("2026-03-25", "on March 25th"),
        ("2026-03-25", "the 25th of March"),
        ("2026-05-05", "по 5 мая"),
        ("2026-03-25", "до 25.03.2026"),
        ("17:30", "5:30 PM"),
        ("09:00", "at 9 a.m."),
        ("09:00", "в 9 утра"),
        ("T-104", "**t\u2011104**"),
        ("отчет", "с ОТЧЁТОМ"),
        ("lift|elevator", "Elevators"),
    ],
)
def test_any_usual_spelling_shows_a_key(key, text):
    assert phrases.shows(text, key)


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("17", "170"),
        ("17", "17.5"),
        ("5", "17.5"),
        ("12", "M-12 on 2026-03-12 at 12:30"),
        ("583.33", "583.4"),
        ("2026-03-12", "March 1"),
        ("2026-03-02", "March 25"),
        ("17:30", "5:30 am"),
        ("09:00", "19:00"),
        ("T-10", "T-104"),
        ("paid", "unpaid"),
    ],
)
def test_a_near_miss_does_not(key, text):
    assert not phrases.shows(text, key)


def test_a_phrase_is_its_own_example():
    phrase = r"The [lift|elevator] is \[still] [broken]."
    assert phrases.example(phrase) == "The lift is [still] broken."
    assert phrases.lacking(phrase, phrases.example(phrase)) is None
    assert phrases.lacking(phrase, "The elevator works") == "broken"


def test_any_key_and_text_give_an_answer():
    rng = random.Random(7)
    pieces = [*"0123456789.,:-| []\\(*я\ud800", "2026-13-45", "2026-03-", "99:99", "9" * 400]
    for _ in range(2000):
        key, text = ("".join(rng.choices(pieces, k=rng.randint(1, 6))) for _ in range(2))
        assert phrases.shows(text, key) in (True, False)
