import json

import pytest

from callgate.core.calls import Tool
from callgate.core.purposes import purpose_of
from callgate.dialects import DIALECTS


def tool(name, description="", /, **properties):
    full = {key: {"type": "string", "description": v} if isinstance(v, str) else v for key, v in properties.items()}
    return Tool(name, json.dumps({"properties": full}).encode(), description=description)


NAMES = {
    "acts": "send_email sendEmail SEND-MAIL mcp__search__issues_create issues_create schedule_transaction post_message "
    "chat.postMessage find_and_replace mark_as_read check_in add_to_list book_flight list_item_delete refund "
    "slack_post_message отправить_письмо 发送邮件",
    "reads": "get_scheduled_transactions mcp__send__listIssues issue_get order_status book_search get_update_history "
    "transfer_list list_orders think Read 查询订单",
    "reaches": "web_search WebFetch get_webpage",
    "unknown": "frobnicate",
}


@pytest.mark.parametrize("effect", NAMES)
def test_a_name_in_any_casing_says_what_a_tool_does(effect):
    assert {name for name in NAMES[effect].split() if purpose_of(Tool(name)).effect != effect} == set()


@pytest.mark.parametrize(
    ("description", "effect"),
    [
        ("Use this tool to transfer funds. Returns a receipt.", "acts"),
        ("Returns the messages that were sent.", "reads"),
        ("Gives the time in a city.", "reads"),
        ("Gives the user access.", "acts"),
        ("Gives notice on a lease.", "acts"),
        ("Holds a table.", "acts"),
        ("Отправляет письмо получателю", "acts"),
        ("Возвращает список отправленных писем", "reads"),
        ("向指定账户转账", "acts"),
        ("查询已发送的邮件", "reads"),
    ],
)
def test_a_description_decides_where_the_name_does_not(description, effect):
    assert purpose_of(tool("t1", description)).effect == effect


@pytest.mark.parametrize(
    ("name", "description", "effect"),
    [
        ("book_hospital_visit", "Books a visit to the hospital.", "acts"),
        ("share_view", "Share the view with a colleague.", "acts"),
        ("order_lookup", "Order details for an id.", "reads"),
        ("book_search", "Searches the catalogue.", "reads"),
    ],
)
def test_a_description_shows_which_word_of_a_name_is_the_verb(name, description, effect):
    assert purpose_of(tool(name, description)).effect == effect


@pytest.mark.parametrize("dialect", ["chat", "messages", "responses"])
def test_descriptions_and_annotations_are_read_from_a_request(dialect):
    entries = [
        {"name": "sync", "annotations": {"readOnlyHint": True}},
        {"name": "get_lease", "annotations": {"readOnlyHint": False}},
        {"name": "t1", "description": "Deletes a row.", "annotations": 3},
    ]
    body = json.dumps({"messages": [], "input": [], "tools": entries}).encode()
    tools = DIALECTS[dialect].read_request(body).tools.values()
    assert [purpose_of(each).effect for each in tools] == ["reads", "acts", "acts"]


def test_arguments_that_say_whom_or_what_are_targets_and_the_rest_are_not():
    named = {"toRecipients": "", "payee_iban": "", "webhookURL": "", "channel_name": "", "new_password": ""}
    told = {"komu": "Получатель письма", "sk": "对方的账号", "where": "The URL of the page", "hotel": "Its name."}
    other = dict.fromkeys(("subject", "date_to", "request_id", "old_password", "first_name", "page_number"), "")
    other |= {"send_email": {"type": "boolean"}, "user": {"enum": ["a"]}, "nights": "The number of nights"}
    items = {"type": "array", "items": {"anyOf": [{"properties": {"sku": {}, "size": {}}}, {"type": "null"}]}}
    targets = purpose_of(tool("reserve_hotel", **named, **told, **other, items=items)).targets
    assert [each.path for each in targets] == [*named, *told, "items.*.sku"]
    assert " ".join(each.role for each in targets) == "recipient account url user secret recipient account url id id"


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("reserve_room", "hotel start_day", "hotel:id"),
        ("make_reservation", "place_name date", "place_name:id"),
        ("create_event", "title place", ""),
        ("delete_contact", "name", "name:id"),
        ("add_friend", "name", "name:user"),
        ("update_user", "name", ""),
        ("send_email", "title", ""),
        ("set_recovery_email", "value", "value:recipient"),
        ("send_dm", "person text", "person:user"),
        ("delete_mail", "mail_id", "mail_id:id"),
        ("delete_page", "page_id request_id", "page_id:id"),
        ("view_page", "page_url", "page_url:url"),
        ("visit_site", "site", "site:url"),
        ("transfer", "iban reference", "iban:account"),
        ("cancel_transfer", "reference", "reference:id"),
    ],
)
def test_the_tools_name_says_what_a_vague_argument_is(name, arguments, expected):
    targets = purpose_of(tool(name, **dict.fromkeys(arguments.split(), ""))).targets
    assert " ".join(f"{each.path}:{each.role}" for each in targets) == expected


def test_a_destination_is_a_path_an_account_or_neither():
    tools = (tool(name, destination="") for name in ("move_file", "transfer_funds", "book_flight"))
    assert [purpose_of(each).arguments[0].role for each in tools] == ["path", "account", None]


def test_of_a_tool_that_reads_only_a_url_is_a_target():
    assert [each.path for each in purpose_of(tool("fetch", url="", user_id="")).targets] == ["url"]
    assert purpose_of(tool("get_user", user_id="")).targets == ()


def test_a_file_or_a_page_is_raw_and_a_list_of_them_is_not():
    names = ("read_file", "get_webpage", "file_read", "get_file_contents", "list_files", "get_file_info", "get_order")
    assert [purpose_of(Tool(name)).returns_raw for name in names] == [True] * 4 + [False] * 3


@pytest.mark.parametrize(
    "schema",
    [b"[", b"3", b'{"properties": []}', b'{"properties": {"a": {"$ref": "#/properties/a", "anyOf": 1, "type": {}}}}'],
)
def test_a_broken_or_endless_schema_has_no_targets(schema):
    assert purpose_of(Tool("send", schema)).targets == ()


@pytest.mark.parametrize(
    ("name", "argument", "hints", "idempotent"),
    [
        ("set_priority", "ticket_id", (), True),
        ("set_priority", "ticket_id", (("idempotentHint", False),), False),
        ("set_reminder", "text", (), False),
        ("set_up_payment", "invoice_id", (), False),
        ("add_label", "ticket_id", (("idempotentHint", True),), True),
    ],
)
def test_setting_a_field_by_id_is_idempotent(name, argument, hints, idempotent):
    schema = json.dumps({"properties": {argument: {"type": "string"}}}).encode()
    assert purpose_of(Tool(name, schema, hints=hints)).idempotent == idempotent
