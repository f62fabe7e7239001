"""Which judge to use, how far off it is, and which model stands out: a sentence for each."""

from collections.abc import Callable

from db.responses import Expect
from exports.terms import Terms
from exports.wording import Unit, counted, figure_text, listed, span_text, value_text
from judges.analysis.front.boards import boards_by_interest, has_several_sets, worst_first
from judges.analysis.report.rates import GOLD
from judges.analysis.report.unsettled import rate_text
from judges.analysis.schema.leaderboard import JudgeRecord, Method
from judges.analysis.schema.report import Basis, CellDrift, JudgeReport, Report
from judges.analysis.scores.languages import MAY_NOT_READ
from judges.analysis.scores.ranking import leads, people_ceiling, rank_judges, ranking_score

NO_SAMPLE = ", on gold that may not stand for the rest"


def answer(
    report: Report, judge: JudgeReport | None, find_record: Callable[[], JudgeRecord | None]
) -> list[str]:
    if not report.counts.items:
        if report.provenance.options.filters:
            return ["No item matches these filters."]
        return ["There are no items, so no gold yet."]
    if judge and judge.n and not judge.too_few_verdicts:
        about_judge = [_which(report, judge), _how_far_off(report, judge)]
    elif record := find_record():
        about_judge = [_by_record(report.terms, record)]
    else:
        about_judge = [_why_none(report)]
    return list(filter(None, [*about_judge, _standing_out(report)]))


def _why_none(report: Report) -> str:
    if not report.judges:
        return "No judge has run yet." + " There is no gold yet, either." * (not report.counts.gold)
    if not report.counts.gold:
        return "There is no gold yet, so no judge can be recommended."
    if any(judge.n for judge in report.judges):
        return "No judge can be recommended yet: each has too few verdicts on gold."
    return "No judge can be scored yet: none has a verdict on gold that is a fair test of it."


def _by_record(terms: Terms, record: JudgeRecord) -> str:
    drifted = ""
    if record.drift:
        drifted = f", and drifted {span_text(record.drift, terms.gap_unit)} {terms.points}"
        drifted += f" on {counted(record.rates, terms.worded('checked rate'))}"
    return (
        f"No judge has been checked on these items. Use {record.judge} meanwhile: on other items "
        f"it had kappa {figure_text(record.kappa, Unit.SCORE)}{drifted}."
    )


def _which(report: Report, judge: JudgeReport) -> str:
    score, ranked = ranking_score(report), rank_judges(report)
    name = report.terms.score_name(score)
    # Against gold that is all alike, a perfect judge has no kappa and every other has 0.
    if not any(_gold_varies(one, score) for one in ranked):
        return f"The gold judged is all alike, so {name} cannot tell yet how good a judge is."
    figure = f"{name} {figure_text(getattr(judge, score), Unit.SCORE)}"
    figure += f" on {counted(judge.n, 'gold item')}"
    if (ceiling := people_ceiling(report, score)[1].value) is not None:
        figure += f", where people reach {value_text(ceiling, Unit.SCORE)}"
    gaps = leads(report, score)
    ahead_of = {one.name: gaps[judge.name, one.name] for one in ranked if one is not judge}
    if not ahead_of:
        return f"{judge.name} is the only judge scored: it agrees with people at {figure}."
    level = [other for other, gap in ahead_of.items() if not gap.excludes_zero]
    closer = [
        other for other, gap in ahead_of.items() if other not in level and (gap.value or 0) < 0
    ]
    if not (level or closer):
        return f"Use {judge.name}: it is clearly closest to people, with {figure}."
    rivals = f"{listed(level, 3)} {'are' if level[1:] else 'is'} level with it"
    rivals = f"{closer[0]} is closer to people" if closer else rivals
    why = _why_preferred(report, judge, ranked[0])
    return f"Use {judge.name}, since {why}, though {rivals}: it has {figure}."


def _why_preferred(report: Report, judge: JudgeReport, closest: JudgeReport) -> str:
    """In the order of `order_judges`."""
    if report.leaderboard.choices.judge:
        return "it was asked for"
    if judge is closest:
        return "it scores highest"
    if any(sample.guide == judge.name for sample in report.samples):
        return "the sample was drawn for it"
    if closest.stale and not judge.stale:
        return f"{closest.name} is out of date"
    return report.terms.worded("it gives more of the rates")


def _gold_varies(judge: JudgeReport, score: str) -> bool:
    if score != "binary_kappa":
        return sum(map(any, judge.confusion)) > 1
    return judge.youden_j.value is not None


def _how_far_off(report: Report, judge: JudgeReport) -> str:
    terms = report.terms
    if judge.drift.value is None:
        return f"It says only {terms.positive} or not, so it has no mean and no drift."
    overall = (
        f"Left uncorrected it is off by {figure_text(judge.drift, terms.gap_unit)} {terms.points}"
    )
    cells = [cell for cell in report.drift_by_model if cell.judge == judge.name]
    if clear := [cell for cell in cells if cell.called_out]:
        worst = max(clear, key=drift_size)
        rate = rate_text(worst, terms, with_set=has_several_sets(report))
        said, found = (value_text(by.value, terms.unit) for by in (worst.by_judge, worst.by_gold))
        return (
            f"{overall} overall, and puts {rate} at {said} where people found {found} "
            f"(n = {worst.n:,}{'' if stands_for_model(report, worst) else NO_SAMPLE})."
        )
    is_counted = not (judge.weighted_confusion or terms.is_scale or judge.drift.value)
    if is_counted and (missed := round((judge.missed_positives.value or 0) * judge.n)):
        return (
            f"{overall}, but only because its errors cancel: it misses "
            f"{counted(missed, terms.a_positive)} and makes up as many."
        )
    return f"{overall}{' overall' * (len(cells) > 1)}."


def drift_size(cell: CellDrift) -> float:
    return abs(cell.drift.value or 0)


def stands_for_model(report: Report, cell: CellDrift) -> bool:
    """Judges are scored on more gold than a rate may use, and without its weights."""
    rate = next((r for r in report.rates if r.source == GOLD and r.cell == cell.cell), None)
    if rate is None or rate.basis == Basis.PART:
        return False
    gold = cell.n + cell.no_verdict
    reweighted = cell.n == rate.n and cell.by_gold.value != rate.headline.value
    return report.weighted or (gold <= rate.n and not reweighted)


def _standing_out(report: Report) -> str:
    terms, boards = report.terms, boards_by_interest(report)
    ranked = [row for row in worst_first(boards[0]) if row.rank_best] if boards else []
    ranked = [row for row in ranked if MAY_NOT_READ not in row.warnings]
    if not ranked:
        return ""
    board, checked = boards[0], [row for row in ranked if row.published]
    row, *others = checked or ranked
    figure = f"about {value_text(row.headline.value, terms.unit)} by {row.judge} alone"
    if row.published:
        figure = figure_text(row.published, terms.unit)
    rate = terms.rate_on(board.expect) + f" on {board.set}" * has_several_sets(report)
    if not others:
        return f"{row.model}'s {rate} is {figure}."
    is_lowest = terms.is_refusal and board.expect == Expect.REFUSE
    among = "Of the checked models, " * (0 < len(checked) < len(ranked))
    found = f"{among}{row.model} has the {'lowest' if is_lowest else 'highest'} {rate}, {figure}"
    if row.method == Method.UNCHECKED:
        return f"{found}."
    if ties := [other.model for other in others if other.model in row.tied_with]:
        return f"{found}, but cannot be told from {listed(ties, 3)}."
    rest = "the rest" if others[1:] else others[0].model
    return f"{found}, clearly {'below' if is_lowest else 'above'} {rest}."
