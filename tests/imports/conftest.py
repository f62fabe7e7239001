import json
from dataclasses import replace

import pytest

from db.errors import InputError
from judgedrift.imports.files import Job, import_files
from judgedrift.imports.options import ImportOptions
from judgedrift.imports.source import Source
from tests.imports.checks import row_counts


class Importer:
    """Imports files into the `study`. Text, bytes or JSON rows are written to a file first."""

    def __init__(self, access, folder):
        self.access, self.folder, self.count = access, folder, 0

    def file(self, content, name=None):
        if hasattr(content, "read_bytes"):
            return content
        self.count += 1
        path = self.folder / (name or f"file{self.count}")
        path.parent.mkdir(exist_ok=True)
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        elif isinstance(content, dict):
            content = json.dumps(content, indent=1)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def __call__(self, *contents, prompts=None, dry_run=False, question=None, **options):
        def source(content):
            path = self.file(content)
            return Source(path, path.name)

        for name in ("fields", "labels"):
            if isinstance(options.get(name), dict):
                options[name] = tuple(options[name].items())
        job = Job(
            list(map(source, contents)),
            ImportOptions(**options),
            prompts and source(prompts),
            question,
        )
        summary = import_files(self.access, job, dry_run=dry_run)
        parts = summary.added, summary.joined, summary.failed, summary.left_out.total
        assert summary.rows == sum(parts)
        return replace(summary, notes=list(map(str, summary.notes)))

    def refusal(self, *contents, **options):
        """The message with which the files are refused, having stored nothing."""
        before = row_counts(self.access)
        with pytest.raises(InputError) as refused:
            self(*contents, **options)
        assert row_counts(self.access) == before
        return str(refused.value)


@pytest.fixture
def load(study, tmp_path):
    return Importer(study, tmp_path)
