"""The command line: running a command, and how each run ends."""

import atexit
import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence

from .ingest.errors import SamehandError, explained
from .options import parsed
from .printing import complain


def main(arguments: Sequence[str] | None = None) -> int:
    options = parsed(arguments)
    logging.basicConfig(handlers=[_Warnings()])
    # Looking for cycles among the libraries' objects took a fifth of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Delta Lake would report each commit that it merely has to repeat.
    os.environ.setdefault("RUST_LOG", "off")
    # As an exception, a request to end takes the workers with it.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        code: int | None = options.pop("command")(**options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (OSError, SamehandError) as error:
        return _stop(explained(error), 2)
    except KeyboardInterrupt:
        return _stop("interrupted.", 130)
    return code or 0


def _stop(message: str, code: int) -> int:
    complain(message)
    return code


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.name == "samehand":
            complain(record.getMessage())
