"""What the three dialects' streams share: the gate before the first text, and the ways that a stream can end."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from msgspec import structs

from callgate.core.calls import same_arguments
from callgate.core.errors import ErrorResponse, ExchangeError, upstream_error
from callgate.core.markup import Sieve
from callgate.core.replies import Reply, Usage
from callgate.core.text import BOM, without_bom
from callgate.dialects import sse
from callgate.dialects.documents import Document, Verbatim, document_of, join, runnable
from callgate.dialects.usage import updated


def join_arguments(deltas: Iterable[str]) -> str:
    """Streamed arguments as one text, less a `{}` that only held their place and any repetition of them."""
    pieces = list(deltas)
    said = [place for place, piece in enumerate(pieces) if piece.strip()]
    if len(said) > 1 and pieces[said[0]].strip() in ("{}", "null"):
        pieces[said.pop(0)] = ""
    whole = join(pieces)
    if len(said) < 2 or not is_object(last := pieces[said[-1]]) or is_object(whole):
        return whole
    before = join(pieces[: said[-1]])
    if is_object(before) and (last.strip() == "{}" or same_arguments(before, last)):
        return before
    # Some servers send all that they have so far in each delta.
    return last if all(last.startswith(pieces[place]) for place in said) else whole


def is_object(arguments: str) -> bool:
    return arguments.lstrip().startswith("{") and isinstance(Verbatim(arguments).value(), dict)


class Outbox:
    """Events on their way to the client. They wait until one of them is worth showing."""

    def __init__(self, sieve: Sieve | None) -> None:
        self.events: list[bytes] = []  # each without its closing blank line
        self.visible = False  # text or reasoning is among them, or has gone before
        self.open = False
        self.shown: list[str] = []  # the reply's text so far, as the client has it
        self.sieve = sieve
        self.kept_back = 0  # characters that the sieve holds

    def show(self, piece: str) -> str:
        """The part of the next piece of text that may go out now."""
        if self.sieve:
            passed = self.sieve(piece)
            self.kept_back += len(piece) - len(passed)
            piece = passed
        if piece:
            self.shown.append(piece)
            self.visible = True
        return piece

    def take(self) -> bytes:
        self.open = True
        if not self.events:
            return b""
        self.events.append(b"")
        data = b"\n\n".join(self.events)
        self.events.clear()
        return data

    def is_later(self, reply: Reply) -> bool:
        """Whether the reply is a later attempt's, and the client has seen something of this one."""
        return self.visible and document_of(reply).origin is not self

    def unshown(self, reply: Reply) -> str:
        """The text still to be written. After a rejected attempt's text, a later one adds its own only to end on it."""
        shown = join(self.shown)
        if self.is_later(reply) and runnable(reply.calls):
            return ""
        if not self.is_later(reply) and reply.text.startswith(shown):
            return reply.text[len(shown) :]
        return f"\n\n{reply.text}" if shown and reply.text else reply.text


class Stream(ABC):
    """Reads one streamed attempt's events, and writes the client's.

    Whatever a method returns goes to the client in that order, or nothing of this stream does. Chunking never changes
    a result: a bad event ends the reading, but what came before it still flows.
    """

    def __init__(self, sieve: Sieve | None = None) -> None:
        self.over = False  # nothing that the upstream may still send can matter
        self.reply_id = ""  # the id that the client gets
        self._outbox = Outbox(sieve)
        self._splitter = sse.Splitter()
        self._unsplit: bytearray | None = bytearray()  # until it shows to be a stream; for good if it is plain JSON
        self._is_plain = False
        self._error: ExchangeError | None = None
        self._counted = Usage()  # the tokens that events have reported so far

    @property
    def shown_text(self) -> str:
        """The text of the first choice that has flowed live."""
        return join(self._outbox.shown)

    def text_ending_on(self, reply: Reply) -> str:
        """All the text that the client has once the stream is finished with `reply`."""
        return self.shown_text + self._outbox.unshown(reply)

    def feed(self, data: bytes) -> bytes:
        """Takes in bytes, and gives what may flow live: nothing before the first text or reasoning, and no call."""
        if self._unsplit is not None:
            data = self._sniff(self._unsplit, data)
        if not self.over:
            try:
                self._read(self._splitter.feed(data))
            except ExchangeError as error:
                self._error, self.over = error, True
        outbox = self._outbox
        return outbox.take() if outbox.visible or outbox.open else b""

    def _sniff(self, start: bytearray, data: bytes) -> bytes:
        if not start and data.startswith((b"data:", b"event:")):
            self._unsplit = None
            return data
        start += data
        if self._is_plain or BOM.startswith(start):
            return b""
        if not without_bom(bytes(start)).strip():
            start.clear()  # some gateways keep a connection alive with white space
            return b""
        self._is_plain = sse.is_json(bytes(start))
        if self._is_plain:
            return b""
        self._unsplit = None
        return without_bom(bytes(start))

    def end(self) -> Reply:
        """The whole reply, once the upstream has ended. Raises `ExchangeError` if it broke off."""
        if self._error:
            raise self._error
        if self._is_plain:
            return self._read_plain(bytes(self._unsplit or b""))
        if not self.over and (last := self._splitter.flush()):
            self._read([last])
        reply = self._assemble()
        if reply is None:
            raise upstream_error("stream_broken", "the upstream's stream ended before its reply did")
        return structs.replace(reply, usage=updated(self._counted, reply.usage))

    def keep_alive(self) -> bytes:
        self._write_keep_alive()
        return self._outbox.take()

    def finish(self, reply: Reply) -> bytes:
        """The rest of the stream, ending as `reply` does, which may be revised, a later attempt's, or an error."""
        if reply.error is None:
            self._write_rest(reply, document_of(reply))
        else:
            self._write_reported(document_of(reply))
        return self._outbox.take()

    def fail(self, error: ErrorResponse, exchange_id: str) -> bytes:
        """The dialect's error event."""
        self._write_error(error, exchange_id)
        return self._outbox.take()

    @abstractmethod
    def _read(self, blocks: list[bytes]) -> None:
        """Takes in events until `over`, and puts in the outbox what may flow live."""

    @abstractmethod
    def _read_plain(self, body: bytes) -> Reply:
        """For a server that answers a streamed request with a plain reply."""

    @abstractmethod
    def _assemble(self) -> Reply | None:
        """None if the upstream never said that it was done."""

    @abstractmethod
    def _write_keep_alive(self) -> None: ...

    @abstractmethod
    def _write_rest(self, reply: Reply, document: Document) -> None: ...

    @abstractmethod
    def _write_reported(self, document: Document) -> None:
        """Passes on the upstream's own error."""

    @abstractmethod
    def _write_error(self, error: ErrorResponse, exchange_id: str) -> None: ...
