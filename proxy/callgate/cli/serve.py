"""`callgate serve`."""

import sys
from typing import Any

import click

from callgate.cli.options import FILE, db_option, flag, run_async, to_duration_s
from callgate.core.errors import UserError
from callgate.pipeline.ports import MIB, Limits
from callgate.server.listening import listen, tls_context
from callgate.server.logs import log_notices
from callgate.server.proxy import ProxySettings
from callgate.server.service import Service
from callgate.upstreams import ConnectionSettings

_PORT = click.IntRange(0, 65535)
_POSITIVE = click.FloatRange(0, min_open=True)


@click.command("serve")
@flag("--upstream", metavar="URL", help="The agent's old base URL, or mock, mock:FILE or replay:FILE.")
@flag("--policy", metavar="FILE", help="A policy file, or a bundled policy's name.")
@flag("--config", metavar="FILE", help="Serve the agents of this file, each at /agents/NAME/v1.")
@flag("--scenario", metavar="FILE", help="Inject the faults of this scenario file or bundled name. For staging.")
@flag("--mode", type=click.Choice(["enforce", "observe"]), help="Overrides each policy's mode.")
@db_option
@flag("--keep", callback=to_duration_s, metavar="AGE", help="Delete exchanges older than this, such as 30d.")
@flag("--host", default="127.0.0.1", help="The address to listen on.")
@flag("--port", default=8440, type=_PORT, metavar="PORT", help="0 takes any free port.")
@flag("--workers", default=1, type=click.IntRange(1, 256), metavar="N", help="Processes that share the port.")
@flag("--metrics-port", type=_PORT, metavar="PORT", help="Serve /metrics here instead, with no way to the model.")
@flag("--metrics-host", help="The address for --metrics-port.  [default: --host]")
@flag("--tls-cert", type=FILE, help="Serve HTTPS with this PEM certificate chain.")
@flag("--tls-key", type=FILE, help="The certificate's PEM key.")
@flag("--upstream-ca", type=FILE, help="PEM authorities to trust for the upstream and approvers.")
@flag("--log-format", default="text", type=click.Choice(["text", "json"]), help="One line an exchange, either way.")
@flag("--otlp-endpoint", metavar="URL", help="Send OpenTelemetry spans to URL/v1/traces.")
@flag("--otlp-content", is_flag=True, help="Put prompts and arguments in spans, redacted as the policy says.")
@flag("--max-body-mib", default=64.0, type=_POSITIVE, metavar="MIB", help="Of a request or reply, decompressed.")
@flag("--max-json-depth", default=200, type=click.IntRange(8, 400), metavar="N", help="Of a request or arguments.")
@flag("--connect-timeout-s", default=10.0, type=_POSITIVE, metavar="S", help="For connecting to the upstream.")
@flag("--silence-timeout-s", default=600.0, type=_POSITIVE, metavar="S", help="For the upstream's next byte.")
@flag("--keep-alive-s", default=10.0, type=_POSITIVE, metavar="S", help="Silence before a stream gets a keep-alive.")
@flag("--grace-s", default=10.0, type=click.FloatRange(0), metavar="S", help="For exchanges in flight at SIGTERM.")
def command(**flags: Any) -> None:
    """Run the proxy.

    Each option is also an environment variable: --log-format is CALLGATE_LOG_FORMAT.
    """
    if not (flags["upstream"] or flags["config"]):
        raise click.UsageError("Missing option '--upstream', or '--config' for several agents.")
    if flags["policy"] and not flags["upstream"]:
        raise UserError("--policy goes with --upstream; give each agent its `policy` in the config file")
    if flags["otlp_content"] and not flags["otlp_endpoint"]:
        raise UserError("--otlp-content needs --otlp-endpoint")
    log_notices(flags["log_format"])
    settings, tls = _settings(flags), tls_context(flags["tls_cert"], flags["tls_key"])
    if flags["workers"] > 1 and (keeper := _keeps_state(settings)):
        raise UserError(f"{keeper} keeps its counts in one process, so it needs --workers 1")
    if flags["metrics_host"] and flags["metrics_port"] is None:
        raise UserError("--metrics-host needs --metrics-port")
    listener, scraped = listen(flags["host"], flags["port"]), None
    if flags["metrics_port"] is not None:
        scraped = listen(flags["metrics_host"] or flags["host"], flags["metrics_port"], "--metrics-port")
    sys.exit(Service(settings, listener, scraped, tls, flags["log_format"], run_async).run(flags["workers"]))


def _keeps_state(settings: ProxySettings) -> str | None:
    return "a scenario" if settings.scenario else "a replay" if settings.upstream.startswith("replay:") else None


def _settings(flags: dict[str, Any]) -> ProxySettings:
    tracing = None
    if flags["otlp_endpoint"]:
        from callgate.server.tracing import tracing_settings

        tracing = tracing_settings(flags["otlp_endpoint"], flags["otlp_content"])
    return ProxySettings(
        upstream=flags["upstream"] or "",
        config=flags["config"],
        tracing=tracing,
        db=flags["db"],
        policy=flags["policy"],
        scenario=flags["scenario"],
        mode=flags["mode"],
        keep_s=flags["keep"],
        grace_s=flags["grace_s"],
        limits=Limits(int(flags["max_body_mib"] * MIB), flags["max_json_depth"], flags["keep_alive_s"]),
        connection=ConnectionSettings(flags["connect_timeout_s"], flags["silence_timeout_s"], flags["upstream_ca"]),
    )
