"""A model measured again and again. Each snapshot is a model of its own, so none is pooled."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields

from db.responses import Expect
from db.tables import Model
from judges.analysis.schema.leaderboard import Board, LeaderboardRow, Series, Snapshot
from judges.analysis.schema.rate import Rate
from judges.analysis.schema.report import CellDrift
from judges.metrics.estimate import Estimate

# Each series' name, and the names of its models, oldest first.
Lineages = Mapping[str, Sequence[str]]


def find_lineages(models: Sequence[Model]) -> Lineages:
    """Group the snapshots by their series, oldest first.

    A dated model that has the series' own name was measured before it had a snapshot's name.
    """
    names = {str(model.provenance["series"]) for model in models if model.provenance.get("series")}
    lineages = defaultdict(list)
    for model in sorted(models, key=lambda m: (str(m.provenance.get("date") or ""), m.id)):
        if series := model.provenance.get("series"):
            lineages[str(series)].append(model.name)
        elif model.name in names and model.provenance.get("date"):
            lineages[model.name].append(model.name)
    return dict(sorted(lineages.items()))


def without_older_snapshots(models: Collection[str], lineages: Lineages) -> set[str]:
    kept = set(models)
    for lineage in lineages.values():
        kept.difference_update([model for model in lineage if model in kept][:-1])
    return kept


def follow_series(
    boards: Sequence[Board], drifts: Sequence[CellDrift], lineages: Lineages
) -> list[Series]:
    """Return a series for each model with two or more snapshots on a set and expect."""
    drift: dict[tuple[str, Expect | None, str], dict[str, Estimate]] = defaultdict(dict)
    for cell in (cell for cell in drifts if cell.representative):
        drift[cell.set, cell.expect, cell.model][cell.judge] = cell.drift
    found = []
    for name, lineage in lineages.items():
        for board in boards:
            rows = {row.model: row for row in board.rows}
            snapshots = [
                _snapshot(rows[model], drift[board.set, board.expect, model])
                for model in lineage
                if model in rows
            ]
            if len(snapshots) > 1:
                found.append(Series(name, board.set, board.expect, snapshots))
    return found


def _snapshot(row: LeaderboardRow, drift: dict[str, Estimate]) -> Snapshot:
    date = row.provenance.get("date")
    return Snapshot(
        snapshot=str(row.provenance.get("snapshot") or row.model),
        date=str(date) if date else None,
        rate=Rate(**{field.name: getattr(row, field.name) for field in fields(Rate)}),
        drift_by_judge=drift,
    )
