"""Bytes to values and back, for each API that carries tool calls."""

from callgate.dialects.chat import CHAT
from callgate.dialects.interface import Dialect
from callgate.dialects.messages import MESSAGES
from callgate.dialects.responses import RESPONSES

DIALECTS: dict[str, Dialect] = {dialect.name: dialect for dialect in (CHAT, RESPONSES, MESSAGES)}
