"""What the report makes of a study's samples, in a form that holds in another database."""

from dataclasses import dataclass, field, replace

from db.reading.exporting import Exported, StudySnapshot
from db.reading.report_data import Array
from db.tables import Band, DrawKind
from exports.data.table import Row
from judges.analysis.sampling import (
    NO_GUIDE,
    Sampling,
    combined_codes,
    find_sampling,
    places_by_code,
)


@dataclass
class Draws:
    is_weighted: bool
    joining: set[int] = field(default_factory=set)
    # By pool, with its items' ids. Only the pools that were not sampled evenly are kept.
    uneven: dict[int, tuple[Array, Sampling]] = field(default_factory=dict)

    def columns(self, exported: Exported) -> Row:
        item = exported.item
        row: Row = {"wave": 0, "joins_sample": item.id in self.joining}
        row |= dict.fromkeys(("guide", "band", "chance"))
        if item.pool_id in self.uneven:
            item_ids, sampling = self.uneven[item.pool_id]
            at = item_ids.searchsorted(item.id)
            # From 1, so that items from another file, which have 0, fall in none of them.
            row["wave"] = int(sampling.stratum[at]) + 1
            if self.is_weighted:
                row["chance"] = float(f"{sampling.chance[at]:.9g}")
            if sampling.guide[at] != NO_GUIDE:
                row["guide"] = sampling.guides[sampling.guide[at]]
                row["band"] = Band(sampling.band[at]).name.lower()
        return row


def find_draws(study: StudySnapshot) -> Draws:
    draws = Draws(study.is_weighted)
    for items, samples in study.sampled_items():
        sampling = find_sampling(items, samples, study.question.number)
        joining = sampling.in_sample & ~items.sampled_as(DrawKind.RANDOM)
        draws.joining.update(items.id[joining].tolist())
        # Without a wave, these would pass for a fully labelled import if they came by themselves.
        beside = items.finished & ~sampling.in_sample
        had_waves = any(sample.id == 0 for sample, _ in samples)
        for pool in places_by_code(items.model):
            own = sampling.take(pool)
            own = replace(own, stratum=combined_codes(own.stratum))
            is_uneven = draws.is_weighted or had_waves or own.stratum.any() or beside[pool].any()
            if is_uneven and (had_waves or own.in_sample.any()):
                draws.uneven[int(items.model[pool[0]])] = items.id[pool], own
    return draws
