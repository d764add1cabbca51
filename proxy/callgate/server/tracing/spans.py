"""An exchange as spans, under OpenTelemetry's conventions for generative AI. What they lack is named `callgate.*`.

The exchange has ended, so its spans are made whole, at a fraction of what starting and ending them would cost.
"""

import os
import random
from collections.abc import Iterator, Mapping
from typing import Any

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.sdk.trace.sampling import Decision, Sampler
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, SpanKind, Status, StatusCode, TraceFlags, get_current_span
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from callgate.core.exchanges import Attempt, Exchange, Failure
from callgate.core.strictjson import cut, well_formed
from callgate.core.verdicts import Ruling
from callgate.recording.columns import count
from callgate.recording.privacy.kept import is_harmless_name, tool_name_only
from callgate.server.tracing import TRACE_HEADERS
from callgate.server.tracing.content import ContentAttributes

_SCOPE = InstrumentationScope("callgate")
_PROPAGATOR = TraceContextTextMapPropagator()
_SAMPLED = TraceFlags(TraceFlags.SAMPLED)
_FINE, _FAILED = Status(), Status(StatusCode.ERROR)
_MAX_CALLS = 128  # the SDK's own limit on a span's events
_MAX_NAME_CHARS = 200


class SpanMaker:
    def __init__(self, resource: Resource, sampler: Sampler, with_content: bool) -> None:
        self._resource = resource
        self._sampler = sampler
        self._with_content = with_content
        self._redact_key = os.urandom(32)

    def spans_of(self, exchange: Exchange) -> Iterator[ReadableSpan]:
        """A span for the exchange and one for each attempt, or none if the trace is not sampled."""
        trace_id = int(exchange.trace_id or "0", 16)
        carried = {name: value for name, value in reversed(exchange.request.headers) if name in TRACE_HEADERS}
        context = _PROPAGATOR.extract(carried) if carried else None
        parent = get_current_span(context).get_span_context() if carried else None
        if parent and parent.trace_id != trace_id:
            context = parent = None
        if self._sampler.should_sample(context, trace_id, "exchange").decision is not Decision.RECORD_AND_SAMPLE:
            return
        start_ns, state = int(exchange.started_at * 1e9), parent.trace_state if parent else None

        def span(name: str, kind: SpanKind, of: Exchange | Attempt, start_ns: int, **parts: Any) -> ReadableSpan:
            return ReadableSpan(
                name,
                SpanContext(trace_id, random.getrandbits(64), False, _SAMPLED, state),
                resource=self._resource,
                instrumentation_scope=_SCOPE,
                kind=kind,
                status=_FAILED if of.failure else _FINE,
                start_time=start_ns,
                end_time=start_ns + int(of.duration_ms * 1e6),
                **parts,
            )

        name = f"callgate {exchange.dialect or 'forward'}"
        yield (own := span(name, SpanKind.SERVER, exchange, start_ns, parent=parent, attributes=_of_exchange(exchange)))
        has_content = self._with_content and exchange.dialect and exchange.policy.record == "full"
        content = ContentAttributes(exchange, self._redact_key) if has_content else None
        model = _shown(exchange.model, exchange)
        for attempt in exchange.attempts:
            began_ns = start_ns + int(attempt.started_ms * 1e6)
            judged_ns = began_ns + int(attempt.duration_ms * 1e6)
            attributes = _of_attempt(attempt, exchange, model) | (content.of_attempt(attempt) if content else {})
            events = [
                Event("callgate.call", _of_call(one, exchange) | (content.of_call(one) if content else {}), judged_ns)
                for one in attempt.rulings[:_MAX_CALLS]
            ]
            name = f"chat {model}".strip() if exchange.dialect else exchange.request.method
            yield span(
                name, SpanKind.CLIENT, attempt, began_ns, parent=own.context, attributes=attributes, events=events
            )


def _shown(name: str | None, exchange: Exchange) -> str:
    """A name that a client or a model chose, unless the policy would redact it."""
    if not name:
        return ""
    if (redact := exchange.policy.redact) and (len(name) > _MAX_NAME_CHARS or not is_harmless_name(name, redact)):
        return "[redacted]"
    return well_formed(cut(name, _MAX_NAME_CHARS))


def _given(attributes: Mapping[str, object]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value}


def _of_failure(failure: Failure | None) -> dict[str, str]:
    return {"error.type": failure.code, "callgate.blame": failure.blame} if failure else {}


def _of_exchange(exchange: Exchange) -> dict[str, Any]:
    attributes = {
        "callgate.exchange.id": exchange.id,
        "http.response.status_code": exchange.status,
        "gen_ai.agent.name": exchange.agent,
        "gen_ai.conversation.id": _shown(exchange.conversation_id, exchange),
        "callgate.run": _shown(exchange.run, exchange),
        "callgate.policy": exchange.policy.name,
        "callgate.unchecked": exchange.unchecked,
        "callgate.faults": [injection.kind for injection in exchange.injections],
        "url.path": None if exchange.dialect else _shown(exchange.request.path, exchange),
    }
    return _given(attributes) | _of_failure(exchange.failure)


def _of_attempt(attempt: Attempt, exchange: Exchange, model: str) -> dict[str, Any]:
    if not exchange.dialect:
        return _given({"http.response.status_code": attempt.status}) | _of_failure(attempt.failure)
    usage = attempt.usage
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "anthropic" if exchange.dialect == "messages" else "openai",
        "gen_ai.request.model": model,
        "gen_ai.request.stream": exchange.streamed,
        "gen_ai.response.time_to_first_chunk": attempt.first_token_ms and attempt.first_token_ms / 1000,
        "gen_ai.usage.input_tokens": count(usage.input_tokens),
        "gen_ai.usage.output_tokens": count(usage.output_tokens),
        "gen_ai.usage.reasoning.output_tokens": count(usage.reasoning_tokens),
        "gen_ai.usage.cache_read.input_tokens": count(usage.cached_tokens),
        "gen_ai.usage.cache_creation.input_tokens": count(usage.cache_write_tokens),
        "gen_ai.response.model": _shown(attempt.model, exchange),
        "callgate.attempt": attempt.number,
        "callgate.held": attempt.held,
        "callgate.findings": [finding.code for finding in attempt.findings],
    }
    return _given(attributes) | _of_failure(attempt.failure)


def _of_call(ruling: Ruling, exchange: Exchange) -> dict[str, Any]:
    """A call's attributes. A finding's message and path are left out, since they quote the arguments."""
    attributes = {
        "gen_ai.tool.name": _shown(tool_name_only(ruling.final.full_name), exchange),
        "gen_ai.tool.call.id": _shown(ruling.call.id, exchange),
        "callgate.verdict": ruling.verdict,
        "callgate.findings": list(dict.fromkeys(finding.code for finding in ruling.findings)),
        "callgate.rules": list(dict.fromkeys(finding.rule for finding in ruling.findings if finding.rule)),
        "callgate.ask": ruling.ask,
    }
    return _given(attributes)
