"""The `eventio` command: arguments and printing."""

import sys

INTERRUPTED = 130


def main(arguments: list[str] | None = None) -> None:
    try:
        from eventio.cli.app import run  # in here, so that an early Ctrl-C is quiet too

        run(arguments)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
