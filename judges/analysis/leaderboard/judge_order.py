"""Which judge to use. One order serves the front, `plan` and every model's row."""

from collections import Counter

from db.reading.report_data import Verdicts
from judges.analysis.report.rates import GOLD
from judges.analysis.schema.report import Basis, Report
from judges.analysis.scope import Scope
from judges.analysis.scores.drift import SMALL_ITEMS
from judges.analysis.scores.ranking import rank_judges, ranking_score
from judges.analysis.scores.record import Records
from judges.kinds.keyword.markers import MARKERS
from judges.kinds.keyword.presets import PRESETS
from judges.managing.versions import says_any_label


def order_judges(
    scope: Scope, report: Report, only: str | None, records: Records
) -> list[Verdicts]:
    """A guide comes first, then a judge clearly closer to people, then one serving more rows."""
    if only is not None:
        return [scope.judge(only)]
    settled = {r.cell for r in report.rates if r.source == GOLD and r.basis == Basis.ALL}
    corrects = Counter(row.judge for row in report.corrected if row.cell not in settled)
    covers = Counter(
        rate.source
        for rate in report.rates
        if rate.basis == Basis.ALL and rate.cell not in settled and rate.headline.value is not None
    )
    guided = {v.judge.name: int(scope.sampling.guided_by(v.judge.name).sum()) for v in scope.judges}
    too_few = {judge.name for judge in report.judges if judge.too_few_verdicts}
    score = ranking_score(report)
    closest = [judge.name for judge in rank_judges(report)]
    beaten: Counter[str] = Counter()
    for pair in report.differences:
        if (lead := getattr(pair, score)).excludes_zero:
            ahead, behind = (pair.first, pair.second)[:: 1 if lead.value > 0 else -1]
            beaten[behind] += bool(corrects[ahead] or covers[ahead])

    def preference(verdicts: Verdicts) -> tuple[float, ...]:
        name = verdicts.judge.name
        return (
            not (corrects[name] or covers[name]),
            # A guided sample was spread for its guide's bands.
            -guided[name],
            name in too_few,
            beaten[name] if name in closest else len(closest),
            -corrects[name],
            -covers[name],
            bool(scope.stale.get(name)),
            closest.index(name) if name in closest else len(closest),
            0 if name in closest else -records.kappa(name),
            # With no score to go by, prefer a judge that can say "partial".
            not says_any_label(verdicts.judge),
            # The published lists are kept with their faults, for comparison.
            name in PRESETS and PRESETS[name] is not MARKERS,
        )

    # One that has too few verdicts on gold may still be all that there is for a new model.
    has_run = {
        r.source for r in report.rates if r.n >= min(SMALL_ITEMS, (r.items - r.no_answer) / 2)
    }
    trials = too_few - has_run
    return sorted((v for v in scope.judges if v.judge.name not in trials), key=preference)
