"""`callgate serve`."""

import asyncio
import gc
import logging
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from callgate.cli.options import flag, run_async, to_duration_s
from callgate.pipeline.settings import MIB, Limits
from callgate.recording import engines
from callgate.server.listening import is_loopback, listen, tls_context, url_of
from callgate.server.logs import ExchangeLog, log_notices
from callgate.server.proxy import Settings, running
from callgate.upstreams import addresses
from callgate.upstreams.connections import Connecting

log = logging.getLogger("callgate")

_FILE = click.Path(dir_okay=False, path_type=Path)
_PORT = click.IntRange(0, 65535)
_POSITIVE = click.FloatRange(0, min_open=True)


@click.command("serve")
@flag("--upstream", required=True, metavar="URL", help="The agent's old base URL, or mock, mock:FILE or replay:FILE.")
@flag("--policy", metavar="FILE", help="A policy file, or a bundled policy's name.")
@flag("--scenario", metavar="FILE", help="Inject the faults of this scenario file or bundled name. For staging.")
@flag("--mode", type=click.Choice(["enforce", "observe"]), help="Overrides the policy's mode.")
@flag("--db", default="callgate.db", metavar="FILE", help="The recording: a SQLite file or a postgresql:// URL.")
@flag("--keep", callback=to_duration_s, metavar="AGE", help="Delete exchanges older than this, such as 30d.")
@flag("--host", default="127.0.0.1", help="The address to listen on.")
@flag("--port", default=8440, type=_PORT, metavar="PORT", help="0 takes any free port.")
@flag("--metrics-port", type=_PORT, metavar="PORT", help="Serve /metrics here instead, with no way to the model.")
@flag("--tls-cert", type=_FILE, help="Serve HTTPS with this PEM certificate chain.")
@flag("--tls-key", type=_FILE, help="The certificate's PEM key.")
@flag("--upstream-ca", type=_FILE, help="PEM authorities to trust for the upstream and approvers.")
@flag("--log-format", default="text", type=click.Choice(["text", "json"]), help="One line an exchange, either way.")
@flag("--max-body-mb", default=64.0, type=_POSITIVE, metavar="MIB", help="Of a request or reply, decompressed.")
@flag("--max-json-depth", default=200, type=click.IntRange(8, 400), metavar="N", help="Of a request or arguments.")
@flag("--connect-timeout-s", default=10.0, type=_POSITIVE, metavar="S", help="For connecting to the upstream.")
@flag("--silence-timeout-s", default=600.0, type=_POSITIVE, metavar="S", help="For the upstream's next byte.")
@flag("--keep-alive-s", default=10.0, type=_POSITIVE, metavar="S", help="Silence before a stream gets a keep-alive.")
@flag("--grace-s", default=10.0, type=click.FloatRange(0), metavar="S", help="For exchanges in flight at SIGTERM.")
def command(**flags: Any) -> None:
    """Run the proxy.

    Each option is also an environment variable: --log-format is CALLGATE_LOG_FORMAT.
    """
    log_notices(flags["log_format"])
    _raise_file_limit()
    run_async(_serve(flags))


def _settings(flags: dict[str, Any]) -> Settings:
    return Settings(
        upstream=flags["upstream"],
        db=flags["db"],
        policy=flags["policy"],
        scenario=flags["scenario"],
        mode=flags["mode"],
        keep_s=flags["keep"],
        grace_s=flags["grace_s"],
        limits=Limits(int(flags["max_body_mb"] * MIB), flags["max_json_depth"], flags["keep_alive_s"]),
        connecting=Connecting(flags["connect_timeout_s"], flags["silence_timeout_s"], flags["upstream_ca"]),
    )


async def _serve(flags: dict[str, Any]) -> None:
    settings, tls = _settings(flags), tls_context(flags["tls_cert"], flags["tls_key"])
    listener = listen(flags["host"], flags["port"])
    scraped = None if flags["metrics_port"] is None else listen(flags["host"], flags["metrics_port"], "--metrics-port")
    url, metrics_url = url_of(listener, bool(tls)), url_of(scraped or listener, bool(tls))
    lines = ExchangeLog(flags["log_format"], colour=sys.stdout.isatty() and not os.environ.get("NO_COLOR"))
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)
    async with running(settings, listener, metrics_listener=scraped, tls=tls, observers=[lines.observe]) as proxy:
        loop.add_signal_handler(signal.SIGHUP, proxy.reloader.ask)
        stamp = proxy.pipeline.policy.stamp
        log.info("callgate is ready. Set your agent's base URL to %s/v1 (Anthropic's SDK: %s)", url, url)
        log.info(
            "upstream %s, policy %s (%s), recording to %s, metrics at %s/metrics",
            *(
                addresses.describe(settings.upstream),
                stamp.name,
                stamp.mode,
                engines.describe(settings.db),
                metrics_url,
            ),
        )
        if injector := proxy.pipeline.injector:
            log.warning("scenario %s is injecting faults; `callgate chaos report` judges them", injector.scenario.name)
        if not (tls or is_loopback(listener)):
            log.warning("listening beyond loopback without TLS: keys and prompts cross the network in the clear")
        gc.freeze()  # start-up's objects never die, so collections need not walk them
        await stop.wait()
    lines.flush()


def _raise_file_limit() -> None:
    """Each stream takes two descriptors, and the usual soft limit is 1024."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, hard if 0 < hard < 65536 else 65536), hard))
