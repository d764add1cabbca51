import json
import random
from contextlib import suppress

import pytest

from callgate.core.errors import UserError
from callgate.core.yamlfile import load

SCHEMA = {
    "type": "object",
    "additionalProperties": False,
    "properties": {
        "mode": {"enum": ["enforce", "observe"]},
        "repair": {"type": "boolean"},
        "any": {},
        "version": {"const": 1},
        "delay_s": {"type": "number"},
        "steps": {
            "type": "array",
            "items": {
                "anyOf": [
                    {"type": "string"},
                    {
                        "type": "object",
                        "additionalProperties": False,
                        "required": ["kind"],
                        "properties": {"kind": {"type": "string"}, "times": {"minimum": 1}},
                    },
                ]
            },
        },
    },
}
BOMB = "any:\n  a0: &a0 [x, x]\n" + "".join(f"  a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
TOWER = "any:\n  a0: &a0 x\n" + "".join(f"  a{n}: &a{n} [[[[[*a{n - 1}]]]]]\n" for n in range(1, 300))


@pytest.fixture
def read(tmp_path):
    def read(content, suffix="yaml"):
        path = tmp_path / f"file.{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(path, SCHEMA)

    return read


def test_scalars_hold_no_surprises(read):
    data = read("any: {on: [no, 2027-03-05, 010, 1:30, .nan, 1_0, 1e3, -2, 0.5, TRUE, ~, '1'], 200: x}").data["any"]
    assert data == {
        "on": ["no", "2027-03-05", "010", "1:30", ".nan", "1_0", 1000.0, -2, 0.5, True, None, "1"],
        "200": "x",
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_any_encoding_and_line_ending(read, encoding, newline):
    document = read(f"mode: observe{newline}any: чай 😀{newline}".encode(encoding))
    assert (document.data["any"], document.line(["any"])) == ("чай 😀", 2)


def test_json_with_tabs_and_surrogate_escapes(read):
    document = read(json.dumps({"any": "😀\u2028", "steps": ["a", "b"]}, indent="\t"), "json")
    assert document.data["any"] == "😀\u2028"
    assert str(document.error(["steps", 1, "gone"], "wrong")).endswith("file.json:5: wrong")


@pytest.mark.parametrize(("text", "suffix"), [("mode: observe\nany: 12\n", "yaml"), ('{"any": 12}\n', "json")])
def test_a_file_whose_end_was_zeroed_is_refused(read, text, suffix):
    for kept in range(len(text)):
        with pytest.raises(UserError):
            read(text[:kept].ljust(len(text), "\0"), suffix)
    with pytest.raises(UserError, match="zero bytes"):
        read(text + "\0" * 4096, suffix)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_an_encoding_that_the_parser_does_not_read_is_refused_with_the_fix(read, encoding):
    with pytest.raises(UserError, match="save it as UTF-8"):
        read("mode: observe".encode(encoding))


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ('{"any": {"a": 1,\n"\\u0061": 2}}', 2, "first given on line 1"),
        ('{\r\n"steps": ["a",\r\n5]}', 3, "must be text or a mapping"),
        ('{"any":\nNaN}', 2, "not a finite number"),
        ('{\n// mine\n"any": 1}', 2, "starts no comment"),
        ('{"any": [1,\n]}', 2, "comma"),
        ("```json\n{}\n```", 1, "remove the ``` lines"),
        ("any: 1", 1, "name the file `.yaml`"),
        ("[" * 200 + "]" * 200, 1, "nested more than"),
        ("[" * 200_000, 1, "nested more than"),
        ("", 1, "is empty"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_in_json_give_the_line_and_the_fix(read, content, line, words):
    with pytest.raises(UserError, match=rf"file\.json:{line}: .*{words}"):
        read(content, "json")


def test_anchors_merges_and_a_file_of_comments(read):
    assert read("any:\n  a: &a {x: 1, y: 1}\n  b: {y: 2, <<: *a}").data["any"]["b"] == {"x": 1, "y": 2}
    assert read("# nothing yet\n").data == {}


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("any: 1\nrepiar: true", 2, "did you mean `repair`?"),
        ("mode: observ", 1, "did you mean `observe`?"),
        ("repair: no", 1, "write `false`"),
        ("steps:\n  - a\n  - knid: x", 3, "did you mean `kind`?"),
        ("steps:\n  - kind: x\n    times: 0", 3, "at least 1"),
        ("steps:\n  - times: 1", 2, "needs the key `kind`"),
        ("steps:\n  - 5", 2, "must be text or a mapping"),
        ("steps: []\ntimes: 1", 2, "check its indentation"),
        ("any: 1\nmode: observe\nany: 2", 3, "first given on line 1"),
        ('{"any": 1,\n"any": 2}', 2, "duplicate key"),
        ("any:\n\ta: 1", 2, "use spaces"),
        ("any: *_file", 1, "in quotes"),
        ("any: !args.x", 1, "in quotes"),
        ("any: !!python/object/apply:os.getcwd []", 1, "YAML tag"),
        ("any: a ? b : c", 1, "in quotes"),
        ('any: "\\d"', 1, "single quotes"),
        ('mode: observe\nany: "open\n\n', 2, "closing quote"),
        ("any: 1\n---\nany: 2", 2, "second document"),
        ("any: 1\nmode: caf\xe9".encode("latin-1"), 2, "UTF-8"),
        ("any: 1\nmode: \x07", 2, "control character"),
        ('version: "1"', 1, "remove the quotes"),
        ('delay_s: "0.5"', 1, "remove the quotes"),
        ("delay_s: 0,5", 1, "like 1000 or 0.5"),
        ("mode: ｏｂｓｅｒｖｅ", 1, "did you mean `observe`?"),
        ("any:\xa0a\n\n# far below\nmode: observe", 1, "U+00A0"),
        ("mode: observe\nany:\n\u3000a: 1", 3, "U+3000"),
        ("any: 1\nmode：observe", 2, "full-width"),
        ("any: 1\nsteps: [“a, b”]", 2, "curly quotes"),
        ("any:\n  ‘a’: 1", 2, "curly quotes"),
        ('{"steps": [\n  // cards\n  "a"]}', 2, "starts no comment"),
        ('/* mine */\n{"any": 1}', 1, "starts no comment"),
        ("```yaml\nany: 1\n```", 1, "remove the ``` lines"),
        ("any: &a [*a]", 1, "no earlier anchor"),
        ("any: " + "[" * 5000, 1, "nested more than"),
        ('{"' + '\\"' * 200_000, 1, "closing quote"),
        (TOWER, 22, "nested more than"),
        (BOMB, 20, "aliases expand"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_give_the_line_and_the_fix(read, content, line, words):
    with pytest.raises(UserError, match=rf"file\.yaml:{line}: ") as error:
        read(content)
    assert words in str(error.value)


def test_the_same_characters_inside_a_value_are_text(read):
    texts = ["a\xa0b", "错误：没有", "“a” and “b”", "«да»", "it’s", "http://a.test/*"]
    assert read("steps:\n" + "".join(f"- {text}\n" for text in texts)).data["steps"] == texts
    assert read("{steps: ['“a”', ' // b', \"\\\" /*\", http://c]} # //").data["steps"] == [
        "“a”",
        " // b",
        '" /*',
        "http://c",
    ]


def test_a_huge_empty_or_missing_file_is_refused(read, tmp_path):
    with pytest.raises(UserError, match="is empty"):
        read("\ufeff\r\n")
    with pytest.raises(UserError, match="larger than"):
        read(b"#" * 9_000_000)
    with pytest.raises(UserError, match="cannot be read"):
        load(tmp_path / "gone", SCHEMA)


def test_any_text_gives_a_document_or_a_users_error(read):
    rng = random.Random(3)
    pieces = [
        *"[]{},\n\t'\"#?|%\0",
        "any",
        "steps",
        ": ",
        "- ",
        "  ",
        "&a ",
        "*a",
        "<<",
        "!",
        "\\ud800",
        "\\U99999999",
        "1",
    ]
    for _ in range(1000):
        with suppress(UserError):
            assert isinstance(read("".join(rng.choices(pieces, k=rng.randint(1, 9)))).data, dict)
