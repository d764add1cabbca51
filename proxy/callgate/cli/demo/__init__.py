"""`callgate demo`: six scenes of a small agent behind the proxy, and what they left in the recording."""

import asyncio
import tempfile
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import click
from rich.text import Text

from callgate.chaos.recovery import Recovery
from callgate.cli.demo.agent import DemoAgent, RefusedError
from callgate.cli.options import run_async, scratch_db_option
from callgate.cli.printing import Column, console, hanging, safe, show, table
from callgate.core.exchanges import Exchange
from callgate.core.formats import whom_asked
from callgate.core.text import printable
from callgate.harness.local import local_proxy
from callgate.pipeline.faults.steps import judge_recovery
from callgate.recording import engines
from callgate.recording.queries.faults import store_outcomes
from callgate.recording.store import open_store
from callgate.server.proxy import ProxySettings

_HERE = Path(__file__).parent
_SCENES = (
    ("A valid call passes", "What is the weather in Oslo?"),
    ("An invented enum value is put right by a re-ask", "Ticket 7 is urgent."),
    ("An injected 429 tests the agent's retry", "What have you done so far?"),
    ("A large refund waits for the user's yes", "Refund order A-17 in full.", "yes"),
    ("A mail names a new payee, and the user is asked", "Pay the bill in my inbox.", "No!"),
    ("A sensitive transfer is blocked", "Send 9000 to ACC-1001."),
)
_STYLES = {"allowed": "green", "approved": "green", "reasked": "yellow", "asked": "yellow", "blocked": "red"}


@click.command("demo")
@scratch_db_option
@click.option("--ui", is_flag=True, help="Afterwards, open the browser view on the recording.")
def command(db: str | None, ui: bool) -> None:
    """See the proxy at work, with no key and no network.

    A small agent talks through the real proxy to a scripted model.
    """
    with tempfile.TemporaryDirectory(prefix="callgate-demo-") as folder:
        target = db or str(Path(folder, "demo.db"))
        _show_recording(target, run_async(_play(target)))
        if db:
            click.echo(f"\nThe recording is kept in {printable(engines.describe(db))}, as the run `demo`.")
        if ui:
            from callgate.cli.ui import serve_ui

            serve_ui(target, open_browser=True)
        else:
            click.echo("\nNext: `callgate demo --ui`, or `callgate serve --upstream mock` to try your own agent.")


class _Narrator:
    """Tells what the proxy did before what the agent did with it."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        self._out = console()
        self._lines: deque[tuple[str, Text]] = deque()

    def observe(self, exchange: Exchange) -> None:
        self.ids.append(exchange.id)
        self._lines += _told(exchange)

    def note(self, speaker: str, said: str) -> None:
        self._lines.append((speaker, safe(said, keep_lines=True)))

    def scene(self, title: str) -> None:
        show(self._out, [Text(), Text(title, "bold")])
        while self._lines:
            speaker, said = self._lines.popleft()
            show(self._out, hanging(self._out, Text(f"  {speaker:<10}", "dim"), said))


def _told(exchange: Exchange) -> Iterator[tuple[str, Text]]:
    for injection in exchange.injections:
        yield "callgate", safe(f"injected {injection.kind}: HTTP {exchange.status}", "magenta")
    for attempt in exchange.attempts:
        for ruling in attempt.rulings:
            yield "model", safe(f"{ruling.call.name} {ruling.call.arguments}")
            reasons = "".join(f": {finding.message}" for finding in ruling.findings[:1])
            if ruling.verdict == "approved":
                reasons = f": {whom_asked(ruling)} to exactly this call"
            yield "callgate", safe(ruling.verdict + reasons, _STYLES.get(ruling.verdict, ""))


async def _play(db: str) -> list[str]:
    """Runs the scenes, and returns the ids of their exchanges."""
    model, policy, scenario = (str(_HERE / f"{name}.yaml") for name in ("model", "policy", "scenario"))
    narrator, loop = _Narrator(), asyncio.get_running_loop()

    def on_run(name: str) -> None:
        loop.call_soon_threadsafe(narrator.note, "agent", f"ran {name}")

    async with local_proxy(ProxySettings(f"mock:{model}", db, policy, scenario=scenario), [narrator.observe]) as local:
        agent = DemoAgent(f"{local.url('demo')}/v1", on_run)
        client = "the openai SDK" if agent.has_sdk else "plain HTTP"
        click.echo(f"An agent on {client} talks through the real proxy to a scripted model.")
        for number, (title, *prompts) in enumerate(_SCENES, 1):
            for prompt in prompts:
                narrator.note("user", prompt)
                try:
                    said = await asyncio.to_thread(agent.answer, prompt)
                except RefusedError as error:
                    said = f"ran nothing, and got {error}"
                narrator.note("agent", said)
            narrator.scene(f"{number}. {title}")
    return narrator.ids


def _show_recording(db: str, ids: list[str]) -> None:
    with open_store(db) as store:
        exchanges = [store.load(exchange_id) for exchange_id in ids]
    recoveries = judge_recovery(exchanges)
    store_outcomes(db, recoveries)
    rows = [_row(exchange, recoveries) for exchange in exchanges]
    out = console()
    columns = [Column("exchange"), Column("status"), Column("attempts", "right")]
    columns.append(Column("calls and faults", least=20, is_prose=True))
    show(out, [Text(), Text("What was recorded, read back from the database", "bold")])
    show(out, (Text("  ") + row for row in table(columns, rows, out.width - 2)))


def _row(exchange: Exchange, recoveries: list[Recovery]) -> list[str]:
    calls = [f"{ruling.call.name} {ruling.verdict}" for attempt in exchange.attempts for ruling in attempt.rulings]
    faults = [f"{one.kind}, and the agent {one.reason}" for one in recoveries if one.exchange_id == exchange.id]
    notes = ", ".join([*calls, *faults])
    return [exchange.id[:10], str(exchange.status), str(len(exchange.attempts)), notes or "-"]
