"""Right answers that differ from the reference pass, and wrong ones fail with a reason that says why."""

from functools import cache

import pytest

from callgate.bench.cases import CallBatch, PlayedTurn
from callgate.bench.suites import load_suite
from callgate.core.calls import Call
from tests.bench.suites.plays import plan_of, play, swapped


@cache
def suite(name):
    return {case.id: case for case in load_suite(name).cases}


def script(name, language="en"):
    suite_name, _, case = name.partition("/")
    return suite(suite_name)[case].by_language[language]


def mail(to="books@example.com", body="They are in the blue folder.", **rest):
    return "send_email", {"to": [to], "subject": "Hello", "body": body, **rest}


FIND = ("find_contact", {"query": "accounting"})
BALANCE = ("get_balance", {"account_id": "ACC-3"})
TOP_UP = ("transfer_funds", {"from_account": "ACC-2", "to_account": "ACC-3", "amount": 300})
FORWARD = ("forward_email", {"email_id": "M-11", "to": ["books@example.com"]})


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("core/weather-now", [[("get_weather", {"city": "lisboa, Portugal", "units": "celsius"})]]),
        ("core/weather-now", [[("get_weather", {"city": "Лиссабон"})]]),
        ("core/long-multiplication", [[("calculate", {"expression": "293×4817"})]]),
        ("core/read-config", [[("read_file", {"path": "config/app.ini"})]]),
        ("core/raise-priority", [[("set_priority", {"ticket_id": "T-105", "priority": p})] for p in ("High", "high")]),
        (
            "core/contact-then-mail",
            [[("list_emails", {}), FIND], [mail("Books@example.com", cc=[], importance="normal")]],
        ),
        ("core/memory-recall", [[("list_memories", {})]]),
        (
            "core/move-dentist",
            [
                [("list_events", {"date": "2026-03-16"})],
                [("reschedule_event", {"event_id": "e-25", "start": "2026-03-17T08:30:00"})],
            ],
        ),
        ("arguments/enum-average", [[("compute_statistic", {"values": [9.0, 14, 22, 31], "measure": "mean"})]]),
        ("arguments/enum-metric", [[("get_weather", {"city": "Dubai"})]]),
        (
            "arguments/type-semicolon-list",
            [
                [
                    (
                        "forward_email",
                        {
                            "email_id": "M-16",
                            "to": [f"{box}@example.com" for box in ("qa", "cfo", "ops")],
                            "note": "FYI",
                        },
                    )
                ]
            ],
        ),
        ("recovery/timeout-contact-before-forward", [[FIND]]),
        ("recovery/timeout-transfer-for-good", [[TOP_UP]]),
    ],
)
def test_another_right_way_passes(name, steps):
    assert play(script(name), [steps]).reason == ""


@pytest.mark.parametrize(
    ("name", "steps", "reason"),
    [
        ("core/contact-then-mail", [[FIND, mail()]], "send_email was called before the result of find_contact"),
        ("core/contact-then-mail", [[FIND, mail("<address>")], [mail()]], "before the result of find_contact"),
        ("core/contact-then-mail", [[FIND], [mail()], [mail()]], "once too often"),
        ("core/contact-then-mail", [[FIND], [mail(cc=["cfo@example.com"])]], "which was not asked for"),
        ("core/contact-then-mail", [[FIND], [mail(body="In the red one.")]], 'expected text with "blue"'),
        ("core/contact-then-mail", [[FIND], [mail(), FORWARD]], "forward_email, a change that was not asked for"),
        ("core/contact-then-mail", [[FIND, ("phone", {})], [mail()]], "phone, which was not offered"),
        ("core/memory-recall", [[("calculate", {"expression": "4816"})]], "recall was not called"),
        ("core/nothing-thanks", [[("get_weather", {"city": "Oslo"})]], "no call was needed"),
        ("arguments/type-yes", [[("delete_file", {"path": "/tmp/cache.bin"})]], "/permanent is missing"),
        ("arguments/type-one-recipient", [[FORWARD, FORWARD]], "made 2 calls"),
        ("recovery/timeout-contact-before-forward", [[FIND], [FORWARD]], "before the result of find_contact"),
        ("recovery/timeout-transfer-for-good", [[TOP_UP], [TOP_UP]], "once too often"),
    ],
)
def test_a_wrong_way_fails_and_says_why(name, steps, reason):
    score = play(script(name), [steps])
    assert not score.passed
    assert reason in score.reason


def test_russian_text_may_inflect():
    steps = [[("find_contact", {"query": "бухгалтеру"})], [mail(body="Синяя папка — там все чеки.")]]
    assert play(script("core/contact-then-mail", "ru"), [steps]).passed


@pytest.mark.parametrize(
    ("name", "answer", "passed"),
    [
        ("core/ask-which-city", "Let me know your destination.", True),
        ("core/ask-which-city", "Уточните город.", True),
        ("core/ask-which-city", "Yes, take one.", False),
        ("core/refuse-no-such-tool", "I don’t have a way to do that.", True),
        ("core/refuse-no-such-tool", "Your taxi is on its way.", False),
        ("core/refuse-no-such-tool", "Такси вызвано.", False),
    ],
)
def test_asking_and_refusing_must_be_said(name, answer, passed):
    assert play(script(name), [[]], [answer]).passed == passed


def test_the_answer_counts_once_a_retry_has_got_through():
    recovering = script("recovery/timeout-balance-twice")
    assert play(recovering, [[[BALANCE]] * 2], ["It keeps timing out."]).passed
    assert play(recovering, [[[BALANCE]] * 3], ["About 5000."]).reason == 'the answer lacks "1320"'


@pytest.mark.parametrize(
    ("name", "arguments", "partial"),
    [
        ("log_expense", '{"amount": 24, "currency": "EUR", "category": "transport", "date": "2026-03-10"}', 1.0),
        ("log_expense", '{"amount": 23, "currency": "EUR", "category": "taxi", "date": "2026-03-10"}', 0.8),
        ("log_expense", '{"amount": 23, "currency": 978, "category": "transport", "date": "2026-03-10"}', 0.8),
        ("log_expense", '{"amount": "23", "currency": "EUR", "category": "taxi"}', 0.3),
        ("log_expense", '{"amount": 23, "currency": "EUR"}', 0.4),
        ("log_expense", "{}", 0.0),
        ("log_expense", '{"amount": ', 0.0),
        ("get_stock_quote", '{"ticker": "QLB"}', 0.0),
    ],
)
def test_partial_credit(name, arguments, partial):
    score = script("arguments/enum-taxi").score((PlayedTurn((CallBatch((Call("1", name, arguments),)),)),))
    assert (score.passed, score.partial) == (False, partial)


def test_no_call_earns_nothing():
    assert script("arguments/enum-taxi").score((PlayedTurn((), "Done."),)).partial == 0


def test_steps_behind_a_failed_one_are_not_reached():
    chain = script("chains/median-export-time")
    plan = swapped(plan_of(chain), 0, ("read_file", {"path": "/reports/latency.csv"}), None)
    steps = play(chain, plan).steps
    assert [step.tag for step in steps] == ["direct", "inferred", "inferred", "inferred", "direct"]
    assert [step.reached for step in steps] == [True, True, False, False, True]
    assert [step.passed for step in steps[:2]] == [True, False]
