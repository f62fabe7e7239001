"""Search a reply with a pattern that may come from anyone.

Some patterns take years. Python cannot interrupt a search, which also holds up every other thread,
so it is made in a process that ends itself when the time is up.
"""

import atexit
import json
import re
import sys
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen
from threading import Lock

FLAGS = re.IGNORECASE | re.MULTILINE
MOST_SECONDS = 5
_SEARCHING = """
import faulthandler, json, re, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
for line in sys.stdin:
    pattern, text, flags, seconds = json.loads(line)
    faulthandler.dump_traceback_later(seconds, exit=True)
    found = [(m.start(), *m.span(m.re.groups)) for m in re.finditer(pattern, text, flags)]
    faulthandler.cancel_dump_traceback_later()
    print(json.dumps(found), flush=True)
"""

_turn = Lock()
_searcher: Popen[str] | None = None


def find_values(pattern: str, text: str) -> list[list[int]] | None:
    """Return each match's start and its value's start and end, or None if that took too long."""
    global _searcher
    with _turn:
        if _searcher is None or _searcher.poll() is not None:
            _end_searcher()
            command = [sys.executable, "-I", "-S", "-c", _SEARCHING]
            _searcher = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, text=True)
        assert _searcher.stdin
        assert _searcher.stdout
        found = None
        try:
            with suppress(OSError, ValueError):  # It has ended.
                order = json.dumps([pattern, text, FLAGS, MOST_SECONDS])
                print(order, file=_searcher.stdin, flush=True)
                found = json.loads(_searcher.stdout.readline())
        finally:
            if found is None:  # After an interrupt too, or the next search would get this answer.
                _end_searcher()
        return found


@atexit.register
def _end_searcher() -> None:
    global _searcher
    if _searcher:
        with suppress(OSError), _searcher:
            _searcher.kill()
    _searcher = None
