"""The `callgate` program. It settles what signals do before it imports anything slow."""

import gc
import os
import signal
import sys


def main() -> None:
    gc.set_threshold(20_000)  # neither imports nor exchanges leave many cycles
    if sys.argv[1:2] in (["serve"], ["ui"]):
        # Until a server sets its own handlers it has nothing to finish. A container's first process needs a
        # handler even so, or the kernel discards the signal.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: os._exit(0))
    if sys.argv[1:2] == ["serve"]:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the policy is yet to be read
    try:
        from callgate import cli
    except KeyboardInterrupt:
        sys.exit(130)
    cli.main()


if __name__ == "__main__":
    main()
