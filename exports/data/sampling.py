"""What the report makes of a study's draws, in a form that holds in another database."""

from dataclasses import dataclass, field

import numpy as np

from db.reading.exporting import Exported, StudySnapshot
from db.tables import DrawKind, State
from exports.analysis.report.sampling import find_sampling


@dataclass
class Draws:
    """Only the exceptions, which are few however large the study is."""

    # By pool and import, and by the wave that an item brought with it.
    waves: dict[tuple[int, int, int], int] = field(default_factory=dict)
    joining: set[int] = field(default_factory=set)

    def columns(self, exported: Exported) -> dict[str, int | bool]:
        item = exported.item
        return {
            "wave": self.waves.get(
                (item.pool_id, item.first_import or item.import_id, item.wave), 0
            ),
            "joins_sample": item.id in self.joining,
        }


def find_draws(study: StudySnapshot) -> Draws:
    draws = Draws()
    for pool_id, items in study.pools_as_arrays():
        sampling = find_sampling(items)
        joining = sampling.in_sample & ~items.sampled_as(DrawKind.RANDOM)
        draws.joining.update(items.id[joining].tolist())
        waves, numbers = np.unique(sampling.wave, return_inverse=True)
        # Without a wave, these would pass for a fully labelled import if they came by themselves.
        labelled = (items.gold >= 0) | items.in_state(State.DISPUTED)
        if len(waves) > 1 or items.wave.any() or (labelled & ~sampling.in_sample).any():
            # From 1, so that items from another file, which have 0, fall in none of them.
            found = np.unique(np.column_stack([items.import_id, items.wave, numbers + 1]), axis=0)
            for import_id, brought, wave in found.tolist():
                draws.waves[pool_id, import_id, brought] = wave
    return draws
