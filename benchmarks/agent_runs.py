"""Time importing, labelling and keyword judging of agents' runs, and the card on a very long run.

Run: python -m benchmarks.agent_runs
"""

import json
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.card import WARM_UP, time_keys
from tests.support.browser import Server, enter, launched_chromium, new_page

KEYS, ROUNDS = 20, 3
WORDS = ("the", "menu", "page", "price", "loaf", "order", "with", "for", "and", "rye", "open", "of")
# What a user would write without Judgedrift: read the runs, and store them as JSON.
WITH_PANDAS = """
import json, sqlite3, sys, pandas
frame = pandas.read_json(sys.argv[1], lines=True)
frame["messages"] = frame["messages"].map(json.dumps)
frame.to_sql("runs", sqlite3.connect(sys.argv[1] + ".sqlite"))
"""


def write_runs(path: Path, count: int, rounds: int, result_length: int) -> Path:
    """Write runs in OpenAI's format. Each round is a message, a call and a result."""
    words = " ".join(random.Random(0).choices(WORDS, k=20_000))
    with path.open("w", encoding="utf-8") as file:
        for number in range(count):
            messages: list[dict[str, Any]] = [{"role": "user", "content": f"Do the task {number}."}]
            for turn in range(rounds):
                text = words[(number * 31 + turn * 97) % 40_000 :]
                function = {"name": "read", "arguments": json.dumps({"page": turn})}
                calls = [{"id": f"call_{turn}", "type": "function", "function": function}]
                messages.append({"role": "assistant", "content": text[:150], "tool_calls": calls})
                content = text[:result_length]
                messages.append(
                    {"role": "tool", "tool_call_id": f"call_{turn}", "content": content}
                )
            messages.append({"role": "assistant", "content": words[:1000]})
            file.write(json.dumps({"messages": messages}) + "\n")
    return path


def seconds(*arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    shapes = {
        "plain responses": (1000, 0, 0),
        "1,000 runs": (1000, 6, 1500),
        "10,000 runs": (10_000, 6, 1500),
        "301 steps and 2 MB": (100, 100, 20_000),
    }
    with TemporaryDirectory() as scratch, launched_chromium() as browser:
        folder, servers, pages = Path(scratch), [], {}
        for number, (name, shape) in enumerate(shapes.items()):
            path = write_runs(folder / f"{number}.jsonl", *shape)
            database = folder / f"{number}.db"
            ours = seconds("-m", "judgedrift", "import", path, "--db", database)
            theirs = seconds("-c", WITH_PANDAS, path)
            judged = seconds("-m", "judgedrift", "judge", "run", "markers", "--db", database)
            print(
                f"{name:<20} {path.stat().st_size / 1e6:4.0f} MB   import {ours:.1f} s, "
                f"{ours / theirs:.1f} times pandas   markers {judged:.1f} s"
            )
            servers.append(Server(folder, env={"JUDGEDRIFT_DB": database.name}))
        try:
            for name, server in zip(shapes, servers, strict=True):
                pages[name] = page = enter(new_page(browser), server.start(), "card")
                page.locator("#item").wait_for()
                time_keys(page, page.locator("#prompt"), WARM_UP)
            times: dict[str, list[float]] = {name: [] for name in pages}
            for _ in range(ROUNDS):  # In turns, so that a busy moment falls on all.
                for name, page in pages.items():
                    times[name] += time_keys(page, page.locator("#prompt"), KEYS)
        finally:
            for server in servers[: len(pages) + 1]:
                server.kill()
    plain = np.percentile(times["plain responses"], [50, 95])
    for name, taken in times.items():
        own = np.percentile(taken, [50, 95])
        print(
            f"{name:<20} next item: p50 {own[0]:.0f} ms, p95 {own[1]:.0f} ms; "
            "{:.2f} and {:.2f} times a plain one".format(*own / plain)
        )


if __name__ == "__main__":
    main()
