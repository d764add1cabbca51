"""The cases here are our own, written in BFCL's format."""

import hashlib
import io
import json
import random
import zipfile

import pytest

from callgate.bench.bfcl import load_bfcl, wheel
from callgate.bench.bfcl.functions import Items, ParameterType, Signature
from callgate.bench.bfcl.scoring import AllowedCall, is_allowed, score_calls
from callgate.bench.cases import CallBatch, PlayedTurn
from callgate.core.calls import Call
from callgate.core.errors import UserError
from tests.bench.models import reference, reply

PROPERTIES = {
    "litres": {"type": "float", "description": "How much."},
    "at": {"type": "tuple", "items": {"type": "dict"}},
    "type": {"type": "any"},
}
BOIL = {"name": "kettle.boil", "parameters": {"type": "dict", "properties": PROPERTIES, "required": ["litres"]}}
ANSWERS = {
    "simple_python": [{"kettle.boil": {"litres": [1.0], "type": ["", "tea"]}}],
    "parallel": [{"kettle.boil": {"litres": [1.0, 2.0]}}, {"kettle.boil": {"litres": [1.0], "at": [[{"h": [7]}]]}}],
    "irrelevance": None,
}


def files():
    for category, truth in ANSWERS.items():
        name, case = f"BFCL_v4_{category}.json", {"id": f"{category}_0"}
        yield name, {**case, "question": [[{"role": "user", "content": f"Чай {category}"}]], "function": [BOIL]}
        if truth:
            yield f"possible_answer/{name}", {**case, "ground_truth": truth}


def write_data(folder, encoding="utf-8"):
    (folder / "possible_answer").mkdir(parents=True)
    for name, entry in files():
        (folder / name).write_bytes((json.dumps(entry, ensure_ascii=False) + "\r\n").encode(encoding))
    return folder


def played(*arguments):
    return (PlayedTurn((CallBatch(tuple(Call("", "f", each) for each in arguments)),)),)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_data_folder_runs_end_to_end_and_is_credited(bench, upstream, encoding):
    data = write_data(bench.folder / "data", encoding)
    upstream.play(reference(load_bfcl(data, print), "en"))
    bench("--data", ".", "--guard", "both", "--fail-under", 1, suite="bfcl")
    function = upstream.received[0].json()["tools"][0]["function"]
    assert function["name"] == "kettle_boil"
    assert [each["type"] for each in function["parameters"]["properties"].values()] == ["number", "array", "string"]
    assert bench.cells("irrelevance") == ["100.0% (21-100) 1/1"] * 2
    assert "Berkeley" in bench.summary
    assert "not multi-turn" in bench.summary


def test_arguments_are_never_evaluated(bench, upstream):
    upstream.play(reply(("kettle_boil", "{'litres': open('ran', 'w').write('1') + 0.0}")))
    bench("--data", write_data(bench.folder / "data"), suite="bfcl")
    assert [trial["passed"] for trial in bench.trials] == [False] * 3
    assert not (bench.folder / "ran").exists()


@pytest.mark.parametrize(
    ("kind", "allowed", "passing", "failing"),
    [
        ("integer", [5, 1], [5], [5.0, True, "5", 6]),
        ("float", [5.0], [5, 5.0], ["5", 10**400]),
        ("string", ["New York", ""], ["new-york", ""], ["York", None]),
        ("array of float", [[1.0]], [[1.0]], [[1], [], 1.0]),
        ("array of float", [[1.0], ""], [[1], []], [[2], None]),
        ("array of string", [["a b", "c"]], [["AB", "c"]], [["c", "a b"]]),
        ("array of float", ["prices"], ["prices"], ["Prices", [1.0]]),
        ("dict", [{"a": ["x y"], "b": [1, ""]}], [{"a": "XY"}, {"a": "xy", "b": 1}], [{"b": 1}, {"a": "xy", "c": 1}]),
        ("array of dict", [[{"a": [1]}, {"a": [2]}]], [[{"a": 1}, {"a": 2}]], [[{"a": 2}, {"a": 1}], [{"a": 1}]]),
    ],
)
def test_values_are_compared_as_the_leaderboard_does(kind, allowed, passing, failing):
    outer, _, inner = kind.partition(" of ")
    parameter = ParameterType(outer, Items(inner or "any"))
    assert [value for value in passing + failing if is_allowed(value, parameter, allowed)] == passing


def test_parallel_calls_pass_in_any_order_and_only_in_the_right_number():
    wanted = [AllowedCall("f", Signature({"x": ParameterType("integer")}), {"x": allowed}) for allowed in ([1, 2], [1])]
    one, two = '{"x": 1}', '{"x": 2}'
    answers = [(one, two), (two, one), (two, two), (one,), (one, two, two), (one, '{"x": 3, "x": 2}'), (one, "{}")]
    assert [score_calls(wanted, played(*answer)).passed for answer in answers] == [True, True] + [False] * 5


def test_any_json_gets_a_verdict():
    rng, kinds = random.Random(3), ["integer", "float", "string", "array", "dict", "boolean", "odd"]

    def value(depth=0):
        nested = [] if depth > 2 else [[value(depth + 1)], {"a": value(depth + 1)}]
        return rng.choice([None, True, 1, 1.5, "", "a", [], {}, *nested])

    verdicts = set()
    for _ in range(2000):
        signature = Signature({"x": ParameterType(rng.choice(kinds), Items(rng.choice(kinds)))})
        wanted = [AllowedCall("f", signature, {"x": [value(), value()]})]
        verdicts.add(score_calls(wanted, played(json.dumps({"x": value()}))).passed)
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("BFCL_v4_parallel.json", "\n{oops", r"parallel\.json:2: expected one BFCL entry"),
        ("BFCL_v4_parallel.json", '{"id": "a"}', "missing required field `question`"),
        ("possible_answer/BFCL_v4_parallel.json", "", "`parallel_0` has no answer"),
    ],
)
def test_bad_data_is_named_by_file_and_line(tmp_path, name, text, complaint):
    (write_data(tmp_path) / name).write_text(text)
    with pytest.raises(UserError, match=complaint):
        load_bfcl(tmp_path, print)


@pytest.fixture(params=["pip", "no pip"])
def index(request, bench, upstream, monkeypatch):
    """A package index of our own with a small wheel, whose bytes it gives."""
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, entry in files():
            archive.writestr(f"bfcl_eval/data/{name}", json.dumps(entry))
        info = f"bfcl_eval-{wheel.VERSION}.dist-info"
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: bfcl-eval\nVersion: {wheel.VERSION}\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\n")
    if request.param == "pip":
        pytest.importorskip("pip")
        (bench.folder / wheel.FILE_NAME).write_bytes(data.getvalue())
        monkeypatch.setenv("PIP_NO_INDEX", "1")
        monkeypatch.setenv("PIP_FIND_LINKS", str(bench.folder))
    else:
        upstream.play(f'<a href="../files/{wheel.FILE_NAME}#sha256=0">x</a>'.encode(), data.getvalue())
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(wheel, "find_spec", lambda _: None)
        monkeypatch.setattr(wheel, "_PROJECT_PAGE", f"{upstream.origin}/simple/")
    return data.getvalue()


def test_the_wheel_is_downloaded_once(bench, index, monkeypatch):
    monkeypatch.setattr(wheel, "SHA256", hashlib.sha256(index).hexdigest())
    first, second = (bench.bare("--suite", "bfcl", "--list", "--json") for _ in range(2))
    assert ("downloading" in first.stderr, "downloading" in second.stderr) == (True, False)
    assert [case["level"] for case in json.loads(second.stdout)] == [1, 4, 2]


@pytest.mark.parametrize("index", ["no pip"], indirect=True)
def test_a_wheel_with_another_hash_is_neither_used_nor_kept(bench, index):
    assert "pinned SHA-256" in bench.bare("--suite", "bfcl", "--list", status=2).stderr
    assert not list(bench.folder.glob("cache/callgate/*"))
