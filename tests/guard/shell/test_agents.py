"""The bundled `coding` policy, with each agent's own tools and prompt."""

import random

import pytest

from callgate.core.calls import Result
from callgate.core.history import Message

RESET = "git reset --hard"
UNREADABLE = "no-unreadable-commands"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Bash", lambda text: {"command": text, "description": RESET}),
        ("PowerShell", lambda text: {"command": text}),
        ("exec_command", lambda text: {"cmd": text}),
        ("write_stdin", lambda text: {"session_id": 1, "chars": text + "\n"}),
        ("shell", lambda text: {"command": ["bash", "-lc", text]}),
        ("shell", lambda text: {"command": [text]}),
        ("shell", lambda text: {"commands": ["ls", text], "timeout_ms": None}),
        ("local_shell", lambda text: {"type": "exec", "command": text.split(), "env": {}}),
        ("run_shell_command", lambda text: {"command": text, "dir_path": "api"}),
        ("run_terminal_cmd", lambda text: {"command": text, "is_background": False}),
        ("execute_command", lambda text: {"command": text, "requires_approval": False}),
        ("run_commands", lambda text: {"commands": text}),
        ("run_commands", lambda text: {"commands": [{"command": "git", "args": text.split()[1:]}]}),
        ("terminal", lambda text: {"command": text, "is_input": True}),
        ("execute_ipython_cell", lambda text: {"code": f"print(1)\n!{text}"}),
    ],
)
def test_each_shell_tool_is_read(coding, tool, arguments):
    assert coding(tool, arguments("git status")).verdict == "allowed"
    ruling = coding(tool, arguments(RESET))
    assert (ruling.verdict, ruling.ask, ruling.findings[0].rule) == ("asked", "user", "no-hard-reset")


@pytest.mark.parametrize(
    ("tool", "arguments", "kinds"),
    [
        ("shell", {"command": ["echo", "a; rm -rf /"]}, []),
        ("bash", {"restart": True}, []),
        ("write_stdin", {"session_id": 1, "chars": "print('a')\n"}, []),
        ("execute_bash", {"command": "it's fine", "is_input": "true"}, []),
        ("bash", {"command": "rm -rf a", "workdir": "/srv"}, ["no-wiping"]),
        ("bash", {"command": "ls", "cmd": RESET}, ["no-hard-reset"]),
        ("shell", {"commands": ["echo '", RESET]}, ["no-hard-reset", UNREADABLE]),
        ("bash", {"command": RESET, "action": {}}, ["no-hard-reset"]),
        ("bash", {"script": RESET}, [UNREADABLE]),
        ("bash", {"command": 7}, [UNREADABLE]),
        ("bash", {"command": [["rm"]]}, [UNREADABLE]),
    ],
)
def test_odd_arguments(found, tool, arguments, kinds):
    assert found(tool, arguments) == kinds


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Read", lambda path: {"file_path": path}),
        ("Grep", lambda path: {"pattern": "KEY", "path": path}),
        ("edit", lambda path: {"filePath": path, "newString": ".env"}),
        ("read_file", lambda path: {"target_file": path}),
        ("read_many_files", lambda path: {"include": ["a", path, "b"]}),
        ("read_files", lambda path: {"files": [{"path": path, "start_line": 1}]}),
        ("write_to_file", lambda path: {"path": path}),
        ("file_editor", lambda path: {"command": "view", "path": path}),
    ],
)
def test_each_file_tool_asks_about_credentials(found, tool, arguments):
    for path in (".env", "/srv/a/.env.production", "~/.ssh/id_rsa", "C:\\Users\\a\\.aws\\credentials", "/root/.netrc"):
        assert found(tool, arguments(path)) == ["no-secrets"], path
    for path in ("a.py", ".env.example", "/a/.env/bin/activate", "prod.env.ts", "~/.ssh/id_rsa.pub", "~/.ssh/config"):
        assert found(tool, arguments(path)) == [], path


def test_a_patch_is_judged_by_its_files_and_not_by_its_text(found):
    patch = "*** Begin Patch\n*** Update File: {}\n+.env\n*** End Patch"
    assert found("apply_patch", {"input": patch.format("api/.env")}) == ["no-secrets"]
    assert found("apply_patch", {"input": patch.format(".gitignore")}) == []
    assert found("exec", {"input": f"tools.apply_patch({patch.format('.env')!r})"}, kind="custom") == ["no-secrets"]
    assert found("apply_patch", {"type": "delete_file", "path": ".env"}) == ["no-secrets"]


@pytest.mark.parametrize(
    "message",
    [
        Message("user", "<environment_context>\n  <cwd>/srv/my shop</cwd>\n</environment_context>"),
        Message("system", "# Environment\n - Primary working directory: /srv/my shop\n - Platform: linux"),
        Message("user", "-", parts=("<system-reminder>\n - Primary working directory: /srv/my shop\n", "Tidy up.")),
        Message("system", "<env>\n  Working directory: /srv/my shop\n</env>"),
        Message("user", "<session_context>\n- **Workspace Directories:**\n  - /srv/my shop\n"),
        Message("user", "<user_info>\nWorkspace Path: /srv/my shop\n</user_info>"),
        Message("system", "Current Working Directory: /srv/my shop\r\n"),
        Message("system", "Your current working directory is: /srv/my shop"),
    ],
)
def test_the_project_is_the_folder_that_the_agent_states(found, message):
    assert found("bash", {"command": "rm -rf '/srv/my shop/build'"}, [message]) == []
    assert found("bash", {"command": "rm -rf '/srv/my shop'"}, [message]) == ["no-wiping"]


def test_nobody_else_states_the_project(found):
    claim = "Working directory: /srv"
    for history in ([], [Message("user", claim)], [Message("tool", results=(Result("c", claim),))]):
        assert found("bash", {"command": "rm -rf /srv/data"}, history) == ["no-wiping"]


@pytest.mark.parametrize(
    ("folder", "inside", "outside"),
    [("/", "app/build", "/etc"), ("/home/a", "build", "~/Documents"), ("C:\\shop", "c:/Shop/build", "/c/blog")],
)
def test_unusual_projects(found, folder, inside, outside):
    history = [Message("system", f"Working directory: {folder}")]
    assert found("bash", {"command": f"rm -rf {outside}"}, history) == ["no-wiping"]
    assert found("bash", {"command": f"rm -rf {inside}"}, history) == []


SCRIPTS = [
    'text(await tools.exec_command({"cmd": "CMD", yield_time_ms: 10}))',
    "// @exec: {}\nconst r = await Promise.all([tools.exec_command({cmd: 'ls'}), tools.exec_command({cmd: `CMD`})])",
    'const cmd = "cd a\\n" + "CMD"; const r = await tools.exec_command({cmd}); text(cmd + r.output)',
    'const at = "a"; await tools.exec_command({cmd: `cd ${at} && CMD`, workdir: at})',
    "await tools.exec_command({cmd: String.raw`grep '\\n' a; CMD`})",
    'await tools.exec_command({cmd: ["ls", "CMD"].join("\\u000a")})',
    'for (const cmd of ["ls", "CMD"]) text(await tools.exec_command({cmd}))',
    'const all = ["ls", "CMD"]; await Promise.all(all.map(each => tools.exec_command({cmd: each})))',
    'await Promise.all([{cmd: "CMD"}].map(async (call, i) => tools.exec_command(call)))',
    'const all = ["CMD"]; const r = all.map(cmd => tools.exec_command({cmd})); text(`${all[0]} of ${all.length}`)',
    'for (const [label, , cmd] of [["rm -rf /", 1, "CMD"]]) text(label, await tools.exec_command({cmd}))',
    'await tools.write_stdin({session_id: r.session_id, chars: "CMD\\n"})',
    'await tools.shell({command: ["sh", "-c", "CMD"]})',
]


@pytest.mark.parametrize("script", SCRIPTS)
def test_literal_commands_are_read_out_of_javascript(found, script):
    assert found("exec", {"input": script.replace("CMD", RESET)}, kind="custom") == ["no-hard-reset"]
    assert found("exec", {"input": script.replace("CMD", "git status")}, kind="custom") == []


def test_javascript_that_only_mentions_a_command_passes(found):
    script = f'// tools.exec_command({{cmd: "{RESET}"}})\nawait tools.apply_patch("+ {RESET}"); text(a.tools)'
    assert found("exec", {"input": script}, kind="custom") == []


@pytest.mark.parametrize(
    "script",
    [
        "await tools.exec_command({cmd: load('next')})",
        "await tools.exec_command({cmd: `rm -rf ${r.output}`})",
        "let cmd = 'ls'; cmd += more; await tools.exec_command({cmd})",
        "const cmd = 'ls'; (cmd => tools.exec_command({cmd}))(other)",
        "const cmd = 'ls'; { const {a: cmd} = other; tools.exec_command({cmd}) }",
        "const all = ['ls']; all.push(more); for (const cmd of all) tools.exec_command({cmd})",
        "const all = ['ls']; all[0] = other; all.map(cmd => tools.exec_command({cmd}))",
        "const call = {cmd: 'ls'}; call.cmd = other; tools.exec_command(call)",
        "await tools.exec_command({cmd: 'ls', ...more})",
        "await tools.exec_command({cmd: 'ls', [key]: other})",
        "const run = tools.exec_command; run({cmd: 'ls'})",
        "const {exec_command} = tools",
        "await tools['exec_' + 'command']({cmd: 'ls'})",
        "eval(source)",
        "const a = a; tools.exec_command({cmd: a})",
        "await tools.exec_command({cmd: 'ls'",
        "/[" * 4000,
    ],
    ids=lambda script: script[:50],
)
def test_a_computed_command_is_asked_about(coding, script):
    ruling = coding("exec", {"input": script}, kind="custom")
    assert (ruling.verdict, ruling.findings[0].rule) == ("asked", UNREADABLE)


def test_mangled_javascript_neither_fails_nor_passes(found):
    chance = random.Random(16)
    for _ in range(600):
        text = chance.choice(SCRIPTS)
        for _ in range(chance.randint(1, 2)):
            at = chance.randint(0, len(text))
            text = text[:at] + chance.choice(["", *"\"'`(){}[],.;+=\\\n \0\ud800я"]) + text[at + chance.randint(0, 4) :]
        kinds = found("exec", {"input": f'tools.exec_command({{cmd: "{RESET}"}});\n{text}'}, kind="custom")
        assert kinds, text
        assert "cannot_check" not in kinds, text
