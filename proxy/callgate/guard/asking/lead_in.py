"""Keeps the model's text before a question from hiding or restyling it.

That text may leave a code fence, a comment, an HTML element or a terminal's colour open, and in a stream the client
has it already. Closers end these. Each is harmless on its own too, since some clients render every part of a message
apart and others join them.
"""

import re
from functools import cache
from html.parser import HTMLParser
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# Parsing this much takes a few hundredths of a second, and each closer needs it again.
_MAX_PARSED_CHARS = 32_000
_MAX_CLOSERS = 6
_MAX_CLOSER_CHARS = 2000

_STYLE = re.compile("\x1b\\[[0-9;:]*m")
_RESET = "\x1b[0m"
# What may switch a terminal's character set, margins or palette, or start a string that it swallows.
_COMMAND = re.compile("[\x0e\x1b\x90\x98\x9b\x9d-\x9f]")
_MAY_OPEN = re.compile(r"<|```|~~~|\$\$")
_PROBE = "callgate-probe"
_END_OF_TAG = "<!-- \"'> -->"
_VOID = ("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source", "track", "wbr")
# Markdown's raw blocks that a blank line does not end, and what does.
_RAW_BLOCKS = {"<!--": "-->", "<?": "?>", "<![CDATA[": "]]>", "<!": ">"}


def with_question(text: str, question: str) -> str:
    """A message that ends with the question. The model's text leads in to it, unless that is not safe."""
    ending = None if _COMMAND.search(text) or not text.strip() else after_shown(text, question)
    return question if ending is None else f"{text}\n\n{ending}"


def after_shown(text: str, question: str) -> str | None:
    """What to write, after a blank line, to a client that has this text. None if nothing would make it safe."""
    closers: list[str] = []
    while closer := _next_closer("\n\n".join([text, *closers, ""])):
        if len(closers) == _MAX_CLOSERS or len(closer) > _MAX_CLOSER_CHARS:
            return None
        closers.append(closer)
    return None if closer is None else "\n\n".join([*closers, question])


def leaves_nothing_open(text: str) -> bool:
    """Whether what follows this very text starts a paragraph of its own, in plain sight."""
    return (not text.strip("\n") or text.endswith("\n\n")) and _next_closer(text) == ""


def _next_closer(text: str) -> str | None:
    """What closes the innermost thing that a text leaves open. Empty if nothing is, and None if nothing can."""
    if _COMMAND.search(_STYLE.sub("", text)):
        return None
    if _MAY_OPEN.search(text):
        if len(text) > _MAX_PARSED_CHARS:
            return None
        # Renderers that leave HTML as text see fences where the others see a comment.
        closer = _of_blocks(text, html=False) or _of_blocks(text, html=True) or _of_elements(text)
        if closer != "":
            return closer
        if text.rfind("<!--") > text.rfind("-->"):  # no comment in CommonMark, but one to simpler renderers
            return "-->"
    return _RESET if "\x1b" in text and not text.startswith(_RESET, text.rfind("\x1b")) else ""


@cache
def _markdown(html: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": html})


def _of_blocks(text: str, *, html: bool) -> str:
    tokens = _markdown(html).parse(text + _PROBE)
    last = tokens[-1]
    if last.type == "fence":
        return _in_list_item(last.markup)
    if last.type == "html_block":
        opened = last.content.lstrip()
        element = re.match(r"<(\w+)", opened)
        return f"</{element[1]}>" if element else next(end for at, end in _RAW_BLOCKS.items() if opened.startswith(at))
    in_formula = False
    for token in tokens:
        for line in token.content.split("\n") if token.type == "inline" else ():
            opens = token.level == 1 and line.startswith("$$") and "$$" not in line[2:]
            in_formula = not line.endswith("$$") if in_formula else opens
    return _in_list_item("$$") if in_formula else ""


def _in_list_item(fence: str) -> str:
    """A line that closes an open fence. Where none is open, the one that it opens ends with the list item."""
    return f"-\n  {fence}"


def _of_elements(text: str) -> str | None:
    page = _OpenElements()
    page.feed(_markdown(True).render(text + _PROBE))
    if page.restyled:
        return None
    if not page.open and not page.ends_with_probe:
        return _END_OF_TAG
    ends = "".join(f"</{name}>" for name in reversed(page.open))
    return ends if page.ends_with_probe or page.cdata_elem else _END_OF_TAG


class _OpenElements(HTMLParser):
    """Finds the elements that a page leaves open. It errs towards open: only an element's own end tag closes it."""

    def __init__(self) -> None:
        super().__init__()
        self.open: list[str] = []
        self.restyled = False  # in a way that no end tag undoes
        self.ends_with_probe = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.restyled |= tag in ("plaintext", "link") or (tag in ("html", "body") and bool(attrs))
        if tag not in _VOID:
            self.open.append(tag)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)  # browsers ignore the slash

    def handle_endtag(self, tag: str) -> None:
        if tag in self.open:
            del self.open[-1 - self.open[::-1].index(tag)]

    def handle_data(self, data: str) -> None:
        self.restyled |= self.cdata_elem == "style" and ("{" in data or "@" in data)
        if data.strip():
            self.ends_with_probe = data == _PROBE
