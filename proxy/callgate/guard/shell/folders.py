"""The working folder that a coding agent states in its prompt."""

import re

from callgate.core.cache import remembered
from callgate.core.history import History, Message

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


def stated_folder(history: History) -> str | None:
    """The first statement holds, except that Codex makes a new one when it moves."""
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
