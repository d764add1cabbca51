import json

from callgate.guard.loading import load_policy, read_policy
from callgate.guard.rollout.drafting import draft
from callgate.guard.rollout.traffic import Survey
from callgate.guard.rollout.warnings import file_warnings


def test_whatever_a_client_calls_its_tools_the_draft_loads_and_means_the_same(guard):
    odd = ["no", "1e3", "010", "a: b # c", "x\n  deny: true", "чай\u2028😀", "<<", "\x7f"]
    schema = {"properties": {key: {"type": "STRING", "enum": odd, "x_vendor": 1, "nullable": True} for key in odd}}
    survey = Survey(load_policy(), grounding=True)
    for name in ("*", "get[1]", "a\nmode: observe", "true", "пей"):
        survey.tools[name].schemas.add(json.dumps(schema).encode())
    survey.tools["broken"].schemas.add(b'{"$ref": "#/gone\\n  deny: true"}')
    survey.tools["changing"].schemas.update({b"{}", b'{"type": "object"}'})
    policy = guard.policy(draft(survey))
    assert (policy.mode, policy.restrictive) == ("enforce", False)
    assert policy.for_tool(("other",)).entries == ()
    for name in ("get[1]", "true", "пей"):
        (entry,) = policy.for_tool((name,)).entries
        assert entry.schema.findings({key: key for key in odd} | {"no": None}) == []
        assert len(entry.schema.findings(dict.fromkeys(odd, "else"))) == len(odd)


def test_only_ids_that_were_nearly_always_grounded_are_listed(guard):
    survey = Survey(load_policy(), grounding=True)
    seen = survey.tools["refundOrder"]
    seen.values.update({"orderId": 20, "request_id": 20, "reason": 20, "items.*.sku": 20})
    seen.grounded.update({"orderId": 19, "request_id": 2, "reason": 20, "items.*.sku": 20})
    survey.tools["get_refund_status"].calls = 1
    reading, refunding = guard.policy(draft(survey)).entries
    assert (refunding.grounded, refunding.sensitive, reading.sensitive) == (("orderId", "items.*.sku"), True, False)


def test_a_draft_gets_no_warning(guard):
    formats = ("int32", "binary", "file-path", "datetime", "uri", "email", "uuid4", "date")
    inner = {"properties": {name: {"type": "string", "format": name} for name in formats}}
    schema = {"properties": {"a": {"$ref": "#/$defs/a"}, "b": {"items": {"anyOf": [inner]}}}, "$defs": {"a": inner}}
    survey = Survey(load_policy(), grounding=True)
    names = ("delete_file", "löschen", "get天气", "ｇｅｔ", "send✉")
    for name in names:
        survey.tools[name].schemas.add(json.dumps(schema).encode())
    survey.tools["no_schema"].calls = 1
    policy = guard.policy(draft(survey))
    assert file_warnings(read_policy(str(guard.folder / "policy.yaml")), policy, ()) == []
    for name in names:
        (entry,) = policy.for_tool((name,)).entries
        assert [each.code for each in entry.schema.findings({"a": {"email": "x", "binary": "x"}})] == ["invalid_format"]
