"""JSON Lines: one object a row."""

from pathlib import Path

from exports.data.table import ExportTable, json_text

# JSON allows these in a string, but many programs take them for the end of a line.
_LINE_ENDS = ("\x85", "\u2028", "\u2029")


def write_jsonl(table: ExportTable, path: Path) -> list[str]:
    with path.open("w", encoding="utf-8", newline="") as file:
        for row in table.rows:
            line = json_text({name: row[name] for name in table.columns})
            for character in _LINE_ENDS:
                line = line.replace(character, f"\\u{ord(character):04x}")
            file.write(line + "\n")
    return []
