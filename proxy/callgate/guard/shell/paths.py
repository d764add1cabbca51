"""The project's folder as an agent states it, and where a path leads from there. It follows no links."""

import posixpath
import re
from fnmatch import fnmatchcase
from typing import Literal, TypeAlias

from msgspec import Struct

from callgate.core.cache import remembered
from callgate.core.history import History, Message

Place: TypeAlias = Literal["inside", "project", "repository", "outside", "unknown"]

# Marks for text that exists only at run time. They are Unicode noncharacters, which a nested script's parser keeps.
UNKNOWN = "\ufdd0"  # a variable's value, followed by its name, or a program's output
DOWNLOAD = "\ufdd1"  # whatever came from the network
FOUND = "\ufdd2"  # the files that a search picks
_MARKS = str.maketrans({UNKNOWN: "$", DOWNLOAD: "$…", FOUND: "…"})
_COMPUTED = re.compile(f"[{UNKNOWN}{DOWNLOAD}]")

# Stand-ins for folders whose real paths nobody has stated.
_HOME = "/\ufdd3home"
_START = "/\ufdd3/\ufdd3/\ufdd3/\ufdd3project"
REMOTE = "/\ufdd3remote"

_DRIVE = re.compile(r"(?:/mnt(?=/[a-z]/)|/cygdrive)/([a-z])(?=/|$)|([A-Za-z]):(?=/|$)")
_HOMES = re.compile(r"(?:/home|/Users|/[a-z]/users)/[^/]+|/root(?=/|$)")
_TEMPORARY = re.compile(
    r"(?:(?:/private)?(?:/tmp|/var/tmp|/var/folders)|/dev/shm|/[a-z]/(?:windows/|users/[^/]+/appdata/local/)?temp)(?:/|$)"
)
# An agent that was started in the home folder, or in the root, has not made these its own.
_NOT_ITS_OWN = re.compile(
    r"(?:\.(?:ssh|aws|gnupg|config|local)|desktop|documents|downloads|library|pictures"
    r"|bin|boot|etc|home|lib|mnt|opt|root|srv|users|usr|var|\ufdd3home)(?:/.*)?",
    re.IGNORECASE,
)
_EVERYTHING = re.compile(r"\*+|\*\.\*|\?\*|\.\*|!\(.*")
_STATEMENT = re.compile(
    r"""(?:<cwd>
    |^[ \t*-]{0,8}(?:Primary\ working\ directory|(?:Your\ current\ |Current\ )?[Ww]orking\ [Dd]irectory(?:\ is)?
        |I'm\ currently\ working\ in\ the\ directory|Workspace\ Path):[ ]
    |^\d\.\ Working\ Directory:[ ]
    |^-\ \*\*Workspace\ Directories:\*\*\s{1,8}-[ ]
    )`?((?:/|[A-Za-z]:[\\/])[^\n<`]{0,1000})""",
    re.VERBOSE | re.MULTILINE,
)
# A user's message can quote anything, so only the parts that an agent writes itself count.
_AGENTS_OWN = (
    "<environment_context>",
    "<system-reminder>",
    "<session_context>",
    "<user_info>",
    "This is the Gemini CLI",
)


class Project(Struct, frozen=True):
    """The agent's working folder and its home, from which paths are resolved."""

    root: str = _START
    home: str = _HOME

    @classmethod
    def at(cls, folder: str | None) -> "Project":
        if not folder:
            return cls()
        root = cls().resolve(folder, _START)
        home = _HOMES.match(root)
        return cls(root, home[0] if home else _HOME)

    @property
    def named(self) -> bool:
        return self.root != _START

    def resolve(self, path: str, cwd: str) -> str:
        """The absolute path, or one that starts with `UNKNOWN`. `C:\\Work` becomes `/c/work`."""
        path = path.replace("\\", "/")
        if drive := _DRIVE.match(path):
            path = f"/{drive[1] or drive[2]}{path[drive.end() :]}"
        elif path.startswith("~"):
            user, _, rest = path.partition("/")
            path = f"{self.home if user == '~' else '/home/' + user[1:]}/{rest}"
        elif not path.startswith(("/", UNKNOWN, DOWNLOAD)):
            path = f"{cwd}/{path}"
        if (computed := _COMPUTED.search(path)) and (not computed.start() or "/.." in path[computed.start() :]):
            return UNKNOWN + path.lstrip(UNKNOWN)
        path = "/" + posixpath.normpath(path).lstrip("/")
        return path.lower() if path[2:3] in ("/", "") else path

    def place(self, path: str) -> Place:
        """What deleting a resolved path would hit. A folder's whole content counts as the folder."""
        if computed := _COMPUTED.search(path):
            # The variable may be empty, so only the text before it is sure.
            known = path[: computed.start()]
            return "inside" if known and self.place(known.rstrip("/") or "/") == "inside" else "unknown"
        parts, root = _parts(path), _parts(self.root)
        while parts and is_everything(parts[-1]):
            parts.pop()
        shared = all(part == name or _matches(name, part) for part, name in zip(parts, root, strict=False))
        if shared and len(parts) <= len(root):
            return "project" if parts == root else "outside"
        if parts[: len(root)] == root:
            first = parts[len(root)]
            if self.root in (self.home, "/") and _NOT_ITS_OWN.fullmatch("/".join(parts[len(root) :])):
                return "outside"
            return "repository" if first.startswith(".") and _matches(".git", first) else "inside"
        return "inside" if _TEMPORARY.match(path) else "outside"

    def shown(self, path: str) -> str:
        """A resolved path or a word, as a person would write it."""
        if path.startswith("/\ufdd3/") or path == "/\ufdd3":
            path = posixpath.relpath(path, _START)
        return path.replace(_START, ".").replace(_HOME, "~").replace(REMOTE, "…").translate(_MARKS)


def is_everything(name: str) -> bool:
    """Whether a glob picks all that a folder holds."""
    return bool(_EVERYTHING.fullmatch(name))


def _matches(name: str, glob: str) -> bool:
    # Compiling a glob is slow, and no real one is long.
    return name == glob or (len(glob) < 40 and any(char in glob for char in "*?[") and fnmatchcase(name, glob))


def _parts(path: str) -> list[str]:
    return [part for part in path.split("/") if part]


def stated_folder(history: History) -> str | None:
    """The working folder that a prompt states. The first holds, except that Codex states a new one when it moves."""
    folder = None
    for message in history.messages:
        if message.role in ("system", "user") and (stated := _stated_in(message)):
            folder = stated if not folder or message.text.startswith(_AGENTS_OWN[0]) else folder
    return folder


@remembered
def _stated_in(message: Message) -> str:
    for part in message.text_parts:
        if (message.role == "system" or part.lstrip().startswith(_AGENTS_OWN)) and (found := _STATEMENT.search(part)):
            return found[1].strip()
    return ""
