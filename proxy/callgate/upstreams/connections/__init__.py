"""A small HTTP/1.1 client on llhttp, for upstreams and approvers.

A proxy needs no cookies, redirects, forms or retries, and a general client's work on those is half the cost of
forwarding a request. This one sends bytes that are ready and hands back bytes as they arrive.
"""

from callgate.upstreams.connections.connection import MAX_HEADER_BYTES, ConnectionLostError
from callgate.upstreams.connections.dialling import Connecting
from callgate.upstreams.connections.pool import Pool

__all__ = ["MAX_HEADER_BYTES", "Connecting", "ConnectionLostError", "Pool"]
