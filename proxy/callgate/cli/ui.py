"""`callgate ui`."""

import asyncio
import signal
import socket
import threading
import webbrowser

import click

from callgate.cli.options import db_option, run_async
from callgate.core.errors import UserError
from callgate.core.text import printable

_SHORTEST_TOKEN = 16


@click.command("ui")
@db_option
@click.option("--host", default="127.0.0.1", show_default=True, help="Any address beyond loopback needs a token.")
@click.option("--port", default=8441, type=click.IntRange(0, 65535), metavar="PORT", show_default=True)
@click.option("--token", envvar="CALLGATE_UI_TOKEN", show_envvar=True, help="What visitors must give to sign in.")
@click.option("--approvals", is_flag=True, help="Let visitors answer approvals. It needs a token, on loopback too.")
@click.option("--open", "open_browser", is_flag=True, help="Open it in a browser.")
def command(db: str, host: str, port: int, token: str | None, approvals: bool, open_browser: bool) -> None:
    """Browse a recording. It is read-only, but for the answers that --approvals allows."""
    serve_ui(db, host=host, port=port, token=token, approvals=approvals, open_browser=open_browser)


def serve_ui(
    db: str,
    *,
    host: str = "127.0.0.1",
    port: int = 0,
    token: str | None = None,
    approvals: bool = False,
    open_browser: bool = False,
) -> None:
    """Returns on Ctrl-C or SIGTERM."""
    from callgate.recording.store import open_store
    from callgate.server.listening import is_loopback, listen, url_of

    token = (token or "").strip()
    if 0 < len(token) < _SHORTEST_TOKEN:
        raise UserError(f"a token needs {_SHORTEST_TOKEN} characters or more; make one with `openssl rand -hex 16`")
    if approvals and not token:
        raise UserError(
            "--approvals needs a token even on loopback, where an agent could approve its own calls;"
            " set CALLGATE_UI_TOKEN to the output of `openssl rand -hex 16`"
        )
    with open_store(db, write=approvals) as store:
        label = printable(store.label)
    with listen(host, port) as listener:
        if not (token or is_loopback(listener)):
            raise UserError(f"--host {host} would show every prompt to the network; set CALLGATE_UI_TOKEN or --token")
        run_async(_serve(db, listener, token, url_of(listener), label, approvals, open_browser))


async def _serve(
    db: str, listener: socket.socket, token: str, url: str, label: str, approvals: bool, open_browser: bool
) -> None:
    from callgate.ui.app import running

    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with running(db, listener, token, answering=approvals):
        click.echo(f"Open {url} to browse {label}{'; sign in with the token' if token else ''}. Ctrl-C stops it.")
        if approvals:
            click.echo(f"Answer approvals at {url}/approvals")
        if open_browser:  # a text browser does not return until it is closed
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        await stop.wait()
