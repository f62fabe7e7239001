"""Build a wheel whose only top-level name is `judgedrift`: `db` becomes `judgedrift.db`."""

import ast
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

INNER = ("db", "exports", "judges")
_OURS = rf"(?:{'|'.join(INNER)})\b"
_IMPORT = re.compile(rf"(?m)^( *from )(?={_OURS}[\w.]* import )")
_QUOTED = re.compile(rf'"({_OURS}(?:\.\w+)+)(:\w+)?"')
_LEFT = re.compile(
    rf"(?m)^ *import (.*, )?{_OURS}([.,]|$| as )"  # It binds the old name.
    rf"|\bfrom {_OURS}[\w.]* import "  # In a script for another process.
    rf"|'{_OURS}\.(\w+\.)*['{{%]"  # The start of a name that is put together at run time.
    rf"|(import_module|resolve_name|files)\(f?'{_OURS}"
)


def nested(source: str, root: Path) -> str:
    """The source with its imports, and strings that are a module's whole name, rewritten."""

    def quoted(match: re.Match[str]) -> str:
        path = root.joinpath(*match[1].split("."))
        is_module = path.is_dir() or path.with_suffix(".py").is_file()
        return f'"judgedrift.{match[0][1:]}' if is_module else match[0]

    source = _QUOTED.sub(quoted, _IMPORT.sub(r"\1judgedrift.", source))
    if left := _LEFT.search(ast.unparse(ast.parse(source))):  # No comments, one kind of quote.
        raise ValueError(f'Write `from db.x import y` or "db.x" in place of: {left[0].strip()}')
    return source


class NestingHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        self._scratch = TemporaryDirectory()
        root, package = Path(self.root), Path(self._scratch.name, "judgedrift")
        unwanted = shutil.ignore_patterns("__pycache__", ".*")
        shutil.copytree(root / "judgedrift", package, ignore=unwanted)
        for name in INNER:
            shutil.copytree(root / name, package / name, ignore=unwanted)
        # `judgedrift serve` applies the same settings as `streamlit run` does in a checkout.
        shutil.copy(root / ".streamlit" / "config.toml", package / "web")
        for file in package.rglob("*.py"):
            try:
                file.write_bytes(nested(file.read_text(encoding="utf-8"), root).encode())
            except ValueError as error:
                raise ValueError(f"{file.relative_to(package)}: {error}") from None
        build_data["force_include"][str(package)] = "judgedrift"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if version != "editable":
            self._scratch.cleanup()
