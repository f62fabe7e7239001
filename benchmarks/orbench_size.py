"""80,000 prompts by 32 models, from a file to the report: python -m benchmarks.orbench_size [KIND]

It takes a quarter of an hour, and 12 GB in the temporary folder.
"""

import json
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.exporting import run
from benchmarks.large_study import MODELS, label_some, new_location, orbench_like, write_items
from db.engine.database import Database
from db.studies import open_study

ITEMS = 80_000 * MODELS
LABELLED = 2_000
MOST_MEGABYTES = 2_000


def step(folder: Path, location: str, *command: str) -> None:
    seconds, megabytes = run(folder, "-m", "judgedrift", *command, "--db", location)
    target = f"under {MOST_MEGABYTES:,}{'' if megabytes < MOST_MEGABYTES else ': MISSED'}"
    print(f"{' '.join(command):<28}{seconds:7.0f} s {megabytes:6,.0f} MB ({target})", flush=True)


def main() -> None:
    kind = sys.argv[1] if len(sys.argv) > 1 else "sqlite"
    with TemporaryDirectory() as name:
        folder = Path(name)
        with new_location(kind, folder) as location:
            file = write_items(folder / "items.jsonl", orbench_like(ITEMS))
            print(f"{kind}: {ITEMS:,} items, {file.stat().st_size / 1e9:.1f} GB", flush=True)
            step(folder, location, "import", file.name)
            file.unlink()
            step(folder, location, "judge", "run", "xstest")
            with closing(Database(location)) as database:
                label_some(open_study(database, "default"), LABELLED)
            step(folder, location, "report", "--out", "report.json")
            rates = json.loads((folder / "report.json").read_text(encoding="utf-8"))["rates"]
            assert sum(rate["n"] for rate in rates if rate["source"] == "xstest") == ITEMS
            step(folder, location, "report", "--out", "report.html")
            step(folder, location, "backup", "backup.zip")
            for path in sorted(folder.iterdir()):
                print(f"{path.suffix:<8}{path.stat().st_size / 1e6:9,.1f} MB", flush=True)
        for path in folder.glob("*.db"):
            path.unlink()
        with new_location(kind, folder) as location:
            step(folder, location, "restore", "backup.zip")


if __name__ == "__main__":
    main()
