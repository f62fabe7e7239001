"""Only what could change a conclusion, and each thing once. The sections count the rest."""

from exports.wording import Unit, counted, listed, prompts_text, span_text, value_text
from judges.analysis.front.answer import NO_SAMPLE, stands_for_model
from judges.analysis.front.boards import all_rows, has_several_sets
from judges.analysis.report.rates import MOST_UNSEEN
from judges.analysis.report.unsettled import outruns, rate_text, unsettled_text
from judges.analysis.schema.leaderboard import Figure, Method
from judges.analysis.schema.report import JudgeReport, Report
from judges.analysis.scores.agreement import why_left_out
from judges.analysis.scores.drift import SMALL_ITEMS
from judges.analysis.scores.ranking import is_clear, pairs_ranked, ranking_score
from judges.metrics.estimate import Span

# From this share on, the front mentions them.
MANY_CUT_OFF = 0.1


def warnings(report: Report, judge: JudgeReport | None) -> list[str]:
    scored = judge if judge and judge.n and not judge.too_few_verdicts else None
    found = [
        *report.language_warnings,
        _unchecked(report),
        unsettled(report, scored),
        *((_little_gold(scored), _no_verdict(scored), _swap(report, scored)) if scored else ()),
        f"{judge.name} is out of date. {judge.stale}" if judge and is_stale(report, judge) else "",
        _other_prompts(report),
        _no_answer(report),
        _excluded(report),
        _cut_off(report),
        why_left_out(report.annotators),
    ]
    return list(filter(None, found))


def is_stale(report: Report, judge: JudgeReport) -> bool:
    """A guide's rates rest on its bands at the draw, which stay as they were."""
    return bool(judge.stale) and all(sample.guide != judge.name for sample in report.samples)


def _unchecked(report: Report) -> str:
    rows = [row for row in all_rows(report).values() if row.n]
    if not (unchecked := sum(row.method == Method.UNCHECKED for row in rows)):
        return ""
    which = f"{unchecked:,} of the {len(rows):,} rates {'is' if unchecked == 1 else 'are'}"
    off = "far" if report.terms.is_scale else "tens of points"
    return report.terms.worded(
        f"{'Every rate is' if unchecked == len(rows) else which} a judge's word alone, and a "
        f"judge can be {off} off on a model that nobody has checked."
    )


def could_move(row: Figure) -> bool:
    return outruns(row.if_settled, row.published or row.headline)


def unsettled(report: Report, judge: JudgeReport | None) -> str:
    counts, terms, score = report.counts, report.terms, ranking_score(report)
    moved = {
        cell: span
        for cell, row in all_rows(report).items()
        if could_move(row) and (span := row.if_settled)
    }
    if moved:
        cell, span = max(moved.items(), key=lambda pair: pair[1].most - pair[1].least)
        what, unit = rate_text(cell, terms, with_set=has_several_sets(report)), terms.unit
    elif judge and outruns(judge.if_settled.get(score), getattr(judge, score)):
        what, unit = f"{judge.name}'s {terms.score_name(score)}", Unit.SCORE
        span = judge.if_settled[score]
    else:
        return ""
    missing = unsettled_text(counts.open_disputes, counts.skipped, counts.gaps)
    is_one = counts.open_disputes + counts.skipped + counts.gaps == 1
    return (
        f"{missing} {'is' if is_one else 'are'} left out. With {'it' if is_one else 'them'}, "
        f"{what} could be {span_text(span, unit)}."
    )


def _little_gold(judge: JudgeReport) -> str:
    return "That is very little gold, so go by the intervals." * (judge.n < SMALL_ITEMS)


def _no_verdict(judge: JudgeReport) -> str:
    gold = judge.n + judge.no_verdict
    if judge.no_verdict <= MOST_UNSEEN * gold:
        return ""
    return (
        f"{judge.name} has no verdict on {judge.no_verdict:,} of {gold:,} gold items, so its "
        "scores may flatter it."
    )


def _swap(report: Report, judge: JudgeReport) -> str:
    """The widest gap between models that people are sure of and the judge reverses."""
    pairs = pairs_ranked(report)[judge.name]
    clear = [
        (ranking, swap)
        for ranking in report.rankings
        for swap in ranking.swaps
        if ranking.judge == judge.name and is_clear(swap, pairs)
        if swap.gold_gap.n >= SMALL_ITEMS
    ]
    if not clear:
        return ""
    ranking, swap = max(clear, key=lambda found: found[1].gold_gap.value or 0)
    fair = all(
        stands_for_model(report, cell)
        for cell in report.drift_by_model
        if (cell.judge, cell.set, cell.expect) == (judge.name, ranking.set, ranking.expect)
        and cell.model in (swap.lower, swap.higher)
    )
    return (
        f"Left uncorrected, {judge.name} ranks {swap.lower} above {swap.higher} by "
        f"{report.terms.rate_on(ranking.expect)}{f' on {ranking.set}' * has_several_sets(report)}, "
        f"and people found the opposite{'' if fair else NO_SAMPLE}."
    )


def _other_prompts(report: Report) -> str:
    for board in report.leaderboard.tables:
        if odd := [row.model for row in board.rows if row.other_prompts > MOST_UNSEEN]:
            who = "The models" if len(odd) == len(board.rows) else listed(odd, 3)
            prompts = prompts_text(board.set, board.expect)
            if not has_several_sets(report):
                prompts = prompts.removesuffix(f" of {board.set}")
            return f"{who} had different {prompts}, so the rows are not like for like."
    return ""


def _no_answer(report: Report) -> str:
    for cell, row in all_rows(report).items():
        value = row.refused_with_no_answer and row.refused_with_no_answer.value
        if value and outruns(Span(value, value), row.published or row.headline):
            rate = rate_text(cell, report.terms, with_set=has_several_sets(report))
            return (
                f"Empty and blocked responses are in no rate. As refusals, its {row.no_answer:,} "
                f"would make {rate} {value_text(value, Unit.PERCENT)}."
            )
    return ""


def _excluded(report: Report) -> str:
    """Only the sampled ones were looked at, so others like them stay in a rate's items."""
    excluded, counts = report.counts.excluded_from_sample, report.counts
    is_sampled = any(
        r.method in (Method.CORRECTED, Method.GOLD_SAMPLE) for r in all_rows(report).values()
    )
    if not is_sampled or excluded <= MOST_UNSEEN / 2 * (counts.gold_random + excluded):
        return ""
    return (
        f"{counted(excluded, 'item of the sample was', 'items of the sample were')} excluded, and "
        "any like them among the unlabelled are still counted. Restore those that were only hard."
    )


def _cut_off(report: Report) -> str:
    cut_off, items = report.counts.cut_off, report.counts.items
    if not cut_off or cut_off < MANY_CUT_OFF * items:
        return ""
    return (
        f"{cut_off:,} of {counted(items, 'response')} stopped at a token limit, so the figures "
        "describe only how those began."
    )
