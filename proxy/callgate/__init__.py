"""callgate: a proxy that guards, chaos-tests and records an agent's tool calls.

The vocabulary, used alike in code, tables, flags, metrics and docs:

agent         the program that calls the model and runs the tools; `serve --config` names several
upstream      the endpoint behind the proxy: a provider, the mock or a replay
dialect       `chat` (Chat Completions), `responses` (OpenAI Responses) or `messages` (Anthropic)
exchange      one client request and the reply that it got
attempt       one upstream request within an exchange; each re-ask adds one
call          one tool call that the model proposed; its result is what the tool returned
finding       one thing wrong with a call or reply: a code, a JSON Pointer path and a message
verdict       what the guard does with a call; a ruling is one call's verdict with its findings
judgement     the rulings on one reply, and the action that follows: deliver, re-ask, ask a person or block
target        an argument that says whom or what a call acts on; its origin is where the value came from
user, operator, reviewer, approver
              who can be asked about a call: the person in the conversation, one outside it, a model, a service
fault         an injected failure; its outcome is how the agent recovered
conversation  exchanges that continue one history
history       the messages that a request carries
turn          a request's place in its conversation
thread        a history that the provider holds; a handover is what its next turn needs from this one
recording     the database of exchanges
run           a labelled group of exchanges; repetitions are trials
policy, scenario, suite
              YAML files: what calls may do, which faults to inject, benchmark cases

The command line, the routes, the file formats, the database, `callgate.start` and the pytest fixture `callgate_proxy`
are the public interface. Modules are internal.
"""

__all__ = ["__version__", "start"]

__version__ = "0.1.0"

TYPE_CHECKING = False  # type checkers take it as true, and `typing` need not be imported
if TYPE_CHECKING:
    from callgate.harness.testing import start
else:

    def __getattr__(name):
        """`start` brings the whole proxy with it, so it is imported on first use."""
        if name != "start":
            raise AttributeError(f"module 'callgate' has no attribute {name!r}")
        from callgate.harness.testing import start

        return start
