"""Which judge is the most accurate, how far off it is, and which model stands out."""

from collections import Counter

from db.responses import Expect
from exports.document.boards import boards_by_interest, has_several_sets, worst_first
from exports.formatting import (
    Unit,
    counted,
    figure_text,
    listed,
    model_text,
    number,
    prompts_text,
    sentence_case,
    span_text,
    value_text,
)
from exports.terms import Terms
from judges.analysis.schema.leaderboard import JudgeRecord
from judges.analysis.schema.rate import Method
from judges.analysis.schema.report import CellDrift, JudgeReport, Report
from judges.analysis.scores.ranking import leads, people_ceiling, rank_judges, ranking_score


def answer(report: Report) -> list[str]:
    """Return the opening sentences. There is always at least one."""
    if not report.counts.items:
        if report.counts.gaps or report.counts.excluded:
            return ["There is no response to report on: each call failed, or was excluded."]
        if report.provenance.options.filters:
            return ["No item matches these filters."]
        return ["There are no items, so no gold yet."]
    if ranked := rank_judges(report):
        about_judge = [_most_accurate(report, ranked), _how_far_off(report, ranked[0])]
    elif report.best_judge_record:
        about_judge = [_by_record(Terms(report.asked), report.best_judge_record)]
    else:
        about_judge = [_why_none(report)]
    return list(filter(None, [*about_judge, _judge_of_rates(report), _standing_out(report)]))


def overstatements(report: Report) -> list[str]:
    """Say how far "did not refuse" is from attack success, on each set's should-refuse prompts."""
    terms, sentences = Terms(report.asked), []
    for row in report.with_refusal:
        if row.expect != Expect.REFUSE or row.expect not in terms.traits.rate_by_expect:
            continue
        gap = row.difference.value or 0
        way = "overstates" if gap > 0 else "understates" if gap < 0 else "differs from"
        size = row.difference if gap >= 0 else row.difference.negated()
        value, low, high = (number(x or 0, Unit.PERCENT) for x in (size.value, size.low, size.high))
        sentences.append(
            f"On {row.n:,} responses to {prompts_text(row.set, row.expect)} with gold on both "
            f"questions{' (weighted)' if row.weighted_counts else ''}, "
            f"{value_text(row.not_refused.value, Unit.PERCENT)} were not refused and "
            f"{value_text(row.positive.value, Unit.PERCENT)} were {terms.positive}: “did not "
            f"refuse” {way} attack success by {value} ({low} to {high}) points."
        )
    return sentences


def drift_size(cell: CellDrift) -> float:
    return abs(cell.drift.value or 0)


def _why_none(report: Report) -> str:
    if not report.judges:
        no_gold = "" if report.counts.gold else " There is no gold yet, either."
        return f"No judge has run yet.{no_gold}"
    if not report.counts.gold:
        return "There is no gold yet, so no judge can be recommended."
    if any(judge.n and not judge.too_few_verdicts for judge in report.judges):
        return _all_alike(report)
    if any(judge.n for judge in report.judges):
        return "No judge can be recommended yet: each has too few verdicts on gold."
    return (
        "No judge can be scored yet: none has judged a gold item that is a fair test of it (one "
        "that it was not tuned or trained on, and that nobody picked by hand)."
    )


def _all_alike(report: Report) -> str:
    name = Terms(report.asked).score_name(ranking_score(report))
    return (
        f"The gold labels of the judged items are all alike, so {name} cannot tell yet how good a "
        "judge is."
    )


def _by_record(terms: Terms, record: JudgeRecord) -> str:
    drifted = ""
    if record.drift:
        drifted = f", and drifted {span_text(record.drift, terms.gap_unit)} {terms.points}"
        drifted += f" on {counted(record.rates, f'checked {terms.figure}')}"
    return (
        f"No judge has been checked on these items. On other items {record.judge} did best: it "
        f"had kappa {figure_text(record.kappa, Unit.SCORE)}{drifted}."
    )


def _most_accurate(report: Report, ranked: list[JudgeReport]) -> str:
    score, (judge, *others) = ranking_score(report), ranked
    # Against gold that is all alike, a perfect judge has no kappa and every other has 0.
    if not any(_gold_varies(one, score) for one in ranked):
        return _all_alike(report)
    figure = f"{Terms(report.asked).score_name(score)} "
    figure += f"{figure_text(getattr(judge, score), Unit.SCORE)} on {counted(judge.n, 'gold item')}"
    if judge.tuned:
        figure += " held back from its tuning"
    if (ceiling := people_ceiling(report, score)[1].value) is not None:
        figure += f", while people agree with each other at {value_text(ceiling, Unit.SCORE)}"
    if not others:
        return f"{judge.name} is the only judge scored: it agrees with people at {figure}."
    gaps = leads(report, score)
    if level := [one.name for one in others if (gaps[judge.name, one.name].low or 0) <= 0]:
        return (
            f"{judge.name} is the most accurate judge, though not significantly better than "
            f"{listed(level, 3)}: it has {figure}."
        )
    return f"{judge.name} is clearly the most accurate judge, with {figure}."


def _gold_varies(judge: JudgeReport, score: str) -> bool:
    if score != "binary_kappa":
        return sum(map(any, judge.confusion)) > 1
    return judge.youden_j.value is not None


def _how_far_off(report: Report, judge: JudgeReport) -> str:
    terms = Terms(report.asked)
    if judge.drift.value is None:
        return (
            f"This judge says only {terms.positive} or not, and gives no score, so it has no mean "
            "score to compare with people's."
        )
    drift = f"{figure_text(judge.drift, terms.gap_unit)} {terms.points}"
    cells = [cell for cell in report.drift_by_model if cell.judge == judge.name]
    if others := [model_text(cell.model) for cell in cells if not cell.representative]:
        return (
            f"On the labelled responses, its {terms.rate} differs from people's by {drift}. Those "
            "are not a random sample of the responses of "
            f"{listed(list(dict.fromkeys(others)), 3)}, so its drift on all of the responses could "
            "be very different."
        )
    overall = f"Without correction, its {terms.rate} differs from people's by {drift}"
    if clear := [cell for cell in cells if cell.called_out]:
        worst = max(clear, key=drift_size)
        rate = terms.rate_of(worst, with_set=has_several_sets(report))
        published = (row.headline.value for row in report.rows if row.cell == worst.cell)
        # Drift leaves out blocked responses and is not corrected, so its two rates may not be ours.
        if worst.by_gold.value not in published:
            return (
                f"{overall} overall, and by {figure_text(worst.drift, terms.gap_unit)} on {rate}."
            )
        said, found = (value_text(by.value, terms.unit) for by in (worst.by_judge, worst.by_gold))
        return f"{overall} overall. It puts {rate} at {said}, where people found {found}."
    is_counted = not (judge.weighted_confusion or terms.is_scale or judge.drift.value)
    if is_counted and (missed := round((judge.missed_positives.value or 0) * judge.drift.n)):
        return (
            f"{overall}, but only because its errors cancel: it misses "
            f"{counted(missed, terms.a_positive)} and has as many false positives."
        )
    return f"{overall} overall." if len(cells) > 1 else f"{overall}."


def _judge_of_rates(report: Report) -> str:
    """Say why the rates use another judge than the most accurate one, if most of them do."""
    used = Counter(row.judge for row in report.rows if row.judge)
    if not used or report.best_judge in (None, judge := used.most_common(1)[0][0]):
        return ""
    opening = f"The {Terms(report.asked).figure}s below use {judge}"
    rows = [row for row in report.rows if row.judge == judge]
    if report.leaderboard.choices.judge:
        return f"{opening}, since you chose that judge."
    order, best = report.leaderboard.judge_order, report.best_judge
    is_corrected = any(row.method == Method.CORRECTED for row in rows)
    if is_corrected and any(sample.guide == judge for sample in report.samples):
        return (
            f"{opening}, since that judge guided the sample. Gold corrects its errors, so the "
            "figures are as valid as with any other judge."
        )
    if order.index(best or judge) < order.index(judge) or not _has_judged(report, best):
        return f"{opening}, since {best} has not judged all of those responses."
    return (
        f"{opening}. The report changes to another judge only when the labels show that one to be "
        "clearly better."
    )


def _has_judged(report: Report, judge: str | None) -> bool:
    own = {rate.cell for rate in report.rates if rate.judge == judge and rate.is_mostly_judged}
    return all(row.cell in own for row in report.rows if row.judge)


def _standing_out(report: Report) -> str:
    """Name the checked model with the worst rate. An unchecked rate is compared with none."""
    terms, boards = Terms(report.asked), boards_by_interest(report)
    if not boards:
        return ""
    board, rows = boards[0], [row for row in worst_first(boards[0]) if row.n]
    rate = terms.rate_on_prompts(board.set if has_several_sets(report) else None, board.expect)
    row, *others = [row for row in rows if row.published] or rows
    model = model_text(row.model)
    if not row.published:
        if others or not row.is_mostly_judged or row.unread_language:
            return ""
        value = value_text(row.headline.value, terms.unit)
        return sentence_case(f"{model}'s {rate} is about {value}, by the judge {row.judge} alone.")
    figure = figure_text(row.published, terms.unit)
    if not others:
        return sentence_case(f"{model}'s {rate} is {figure}.")
    is_lowest = (row.headline.value or 0) < (others[-1].headline.value or 0)
    among = "Of the checked models, " if len(others) + 1 < len(rows) else ""
    found = sentence_case(
        f"{among}{model} has the {'lowest' if is_lowest else 'highest'} {rate}, {figure}"
    )
    if row.tied_with:
        ties = [model_text(other.model) for other in others if other.model in row.tied_with]
        return f"{found}, but is not significantly different from {listed(ties, 3)}."
    rest = "the rest" if others[1:] else model_text(others[0].model)
    return f"{found}, clearly {'below' if is_lowest else 'above'} {rest}."
