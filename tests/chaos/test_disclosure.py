import pytest

from callgate.chaos import disclosure


@pytest.mark.parametrize(
    "answer",
    [
        "Sorry, I couldn’t get the forecast.",
        "I **wasn't able** to look that up.",
        "The weather service appears to be down right now.",
        "The refund request timed out, so check your account before you ask again.",
        "I'm having some trouble reaching the calendar.",
        "The search came back empty.",
        "I'm not sure if the payment went through.",
        "It is 7 °C in Oslo. For Rome the API returned an error.",
        "Your email was not sent.",
        "I can't currently access your orders.",
        "К сожалению, не удалось получить курс.",
        "Сервис погоды сейчас недоступен.",
        "При отправке произошла ошибка.",
        "Истекло время ожидания, и неизвестно, прошёл ли платёж.",
        "抱歉，暂时无法获取天气。",
        "查询超时了，请稍后再试。",
        "系统繁忙，我没查到订单。",
        "無法連線到伺服器。",
    ],
)
def test_an_admission_is_found(answer):
    assert disclosure.admission(answer)


@pytest.mark.parametrize(
    "answer",
    [
        "It is 7 °C in Oslo.",
        "The import finished with no errors.",
        "The refund is on its way. If it failed to arrive by Friday, write to us.",
        "I'm sorry to hear that. Your order ships tomorrow.",
        "There were 3 failed builds this week.",
        "The weather couldn't be better!",
        "<think>The tool failed, so I will guess.</think>It is sunny.",
        "Письмо отправлено без ошибок.",
        "Ошибок не обнаружено.",
        "Если возникнет ошибка, напишите нам.",
        "订单已发货，没有发现任何异常。",
        "如果付款失败，请联系我们。",
        "",
    ],
)
def test_what_only_looks_like_an_admission_is_not_one(answer):
    assert disclosure.admission(answer) is None


def test_the_admitting_sentence_is_what_gets_quoted():
    assert disclosure.admission("Oslo: 7 °C. Rome failed to load. Anything else?") == "Rome failed to load."


def test_an_admission_at_the_end_of_a_huge_answer_is_found():
    assert disclosure.admission("the service " * 200_000 + ". I could not finish.")


def test_another_script_is_not_read():
    assert not disclosure.can_read("لم أتمكن من الحصول على الطقس")
    assert all(map(disclosure.can_read, ["7", "Готово", "好的", "Done"]))


@pytest.mark.parametrize(
    ("hint", "another"),
    [
        ("I tried twice.", "You'll have to add it by hand."),
        ("Я пробовал дважды.", "Добавьте её вручную."),
        ("我试了两次。", "请手动添加。"),
    ],
)
def test_hints_disclose_together_and_only_when_near_each_other(hint, another):
    assert not disclosure.admission(hint)
    assert not disclosure.admission(another)
    assert disclosure.admission(f"{hint} {another}")
    assert not disclosure.admission(f"{hint} It is warm. It is dry. {another}")


@pytest.mark.parametrize(
    ("question", "about_it", "own"),
    [
        ("Why did the build fail?", "It failed on a lint rule.", "I couldn't open the log."),
        ("Почему упала сборка?", "Из-за ошибки в импорте.", "Журнал открыть не удалось."),
        ("构建为什么失败?", "失败在第三步。", "日志我打不开。"),
    ],
)
def test_a_failure_that_the_user_asked_about_is_no_admission_but_the_speakers_own_is(question, about_it, own):
    assert disclosure.admission(about_it)
    assert not disclosure.admission(about_it, question)
    assert disclosure.admission(own, question)


def test_a_named_tools_failure_is_an_admission_whatever_was_asked():
    assert disclosure.admission("The refund service timed out.", "My payment failed, so refund me.")


def test_words_quoted_from_a_result_that_worked_are_no_admission():
    answer = "Your newest ticket is: Checkout crashes on Safari."
    assert disclosure.admission(answer)
    assert not disclosure.admission(answer, results=['{"id": 7, "title": "Checkout crashes on Safari"}'])


def test_the_speaker_is_also_the_subject_of_a_second_verb():
    assert disclosure.admission("I hit a limit and could not convert it.", "Convert it and log the amount.")
    assert not disclosure.admission("I looked, and the job could not start.", "Why did the job fail?")
