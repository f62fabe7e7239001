"""Let `python -m judgedrift` run the command."""

import sys
from pathlib import Path

if __name__ == "__main__":
    root = Path(__file__).parents[1]
    if (root / "hatch_build.py").exists():  # A checkout's `db` goes before the working folder's.
        sys.path.insert(0, str(root))
    from judgedrift.cli.main import main

    main()
