"""The writer's process. Its standard input is a socket to the recorder, and it ends when that does."""

import gc
import signal
import socket
import threading


def main() -> None:
    # Ctrl-C and service managers signal the whole group, and the proxy still has records to hand over then.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)

    import msgspec

    from callgate.core.errors import UserError
    from callgate.recording import wire
    from callgate.recording.engines import connect
    from callgate.recording.writing import retention, writer

    channel = socket.socket(fileno=0)
    channel.setblocking(True)
    try:
        settings = msgspec.msgpack.decode(writer.receive(channel), type=wire.Settings)
    except EOFError:
        return
    try:
        engine = connect(settings.target, "create")
    except UserError as error:
        writer.send(channel, wire.Report(up=False, reason=str(error)))
        return
    writer.send(channel, wire.Report(up=True))
    if settings.keep_s is not None:
        threading.Thread(target=retention.keep, args=(settings.target, settings.keep_s), daemon=True).start()
    wire.keep_freed_memory()
    # A batch is many small objects that die together and form no cycles.
    gc.freeze()
    gc.set_threshold(50_000)
    writer.Writer(channel, settings.target, engine).run()
