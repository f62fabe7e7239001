"""The warnings that could change a conclusion. The report's sections count everything else."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from db.languages.names import language_names
from exports.document.boards import has_several_sets
from exports.document.rate_words import (
    SAMPLE_ALONE,
    blocked_rule,
    doubt_sentence,
    missing_text,
    most_in_doubt,
)
from exports.formatting import (
    Unit,
    counted,
    listed,
    model_text,
    prompts_text,
    sentence_case,
    span_text,
)
from exports.terms import Terms
from judges.analysis.schema.leaderboard import LeaderboardRow
from judges.analysis.schema.rate import MOST_UNSEEN, Method, Obstacle
from judges.analysis.schema.report import JudgeReport, Report
from judges.analysis.scores.drift import SMALL_ITEMS
from judges.analysis.scores.ranking import is_clear, pairs_ranked, rank_judges, ranking_score
from judges.language_limits import Outside, panel_warning
from judges.metrics.agreement import Agreement

# A model with at least this share of its responses cut off is named.
MANY_CUT_OFF = 0.1


def warnings(report: Report) -> list[str]:
    found = [*language_warnings(report), _unchecked(report), _missing(report)]
    found += [_without_rate(report), _blocked(report), _not_run(report)]
    if any(row.sample_alone for row in report.rows):
        found.append(SAMPLE_ALONE)
    for judge in rank_judges(report)[:1]:
        found += [_unsettled_score(report, judge), _little_gold(judge), _no_verdict(judge)]
        found += [_edited_code(judge), _swap(report, judge)]
    found += [f"{judge.name} is out of date. {judge.stale}" for judge in stale_judges(report)]
    found += [_other_prompts(report), _cut_off(report), why_left_out(report.annotators)]
    return list(filter(None, found))


def stale_judges(report: Report) -> list[JudgeReport]:
    """Return the out-of-date judges that give an unchecked rate, or are named as the best."""
    used = {row.judge for row in report.rows if row.stale} | {report.best_judge}
    return [judge for judge in report.judges if judge.stale and judge.name in used]


def judge_to_run(report: Report) -> tuple[JudgeReport, list[LeaderboardRow]] | None:
    """Return a judge that would correct some rates if it ran on their responses, with their rows.

    A judge counts if those rates have no other, if it is the most accurate, or if it has just got
    a new version. A rate whose guide corrects it would stay as it is.
    """
    guides = {sample.guide for sample in report.samples}
    rows = {
        row.cell: row
        for row in report.rows
        if row.method == Method.GOLD_SAMPLE
        or (row.method == Method.CORRECTED and row.judge not in guides)
    }
    lacking = defaultdict(list)
    for own in report.not_corrected:
        if own.reason == Obstacle.NOT_RUN and own.cell in rows:
            lacking[own.judge].append(rows[own.cell])
    asked = report.leaderboard.choices.judge
    for judge in sorted(report.judges, key=lambda judge: judge.name != report.best_judge):
        if judge.can_run and lacking[judge.name] and asked in (None, judge.name):
            is_wanted = judge.name == report.best_judge or judge.version > 1
            if is_wanted or any(row.judge is None for row in lacking[judge.name]):
                return judge, lacking[judge.name]
    return None


def why_left_out(agreement: Agreement) -> str:
    if not agreement.left_out:
        return ""
    return (
        f"Agreement leaves out the labels on {counted(agreement.left_out, 'item')} that came from "
        "a gold export. A gold export omits the items still in dispute, so its labels would "
        "overstate agreement, and no rate here allows for those disputes. Import that study's "
        "annotations export too."
    )


def language_warnings(report: Report) -> Iterator[str]:
    """Warn of text that judges cannot read. Judges with the same facts share one warning."""
    unread, silent = defaultdict(list), defaultdict(list)
    for judge in report.judges:
        if limit := judge.language_limit:
            outside = [row for row in judge.by_language if row.outside]
            judged = tuple((row.language, row.verdicts) for row in outside if row.verdicts)
            unjudged = tuple((row.language, row.no_verdict) for row in outside if row.no_verdict)
            if judged:
                unread[limit, judged].append(judge.name)
            if unjudged and limit.outside == Outside.WITHHELD:
                silent[limit, unjudged].append(judge.name)
    for (limit, counts), (first, *others) in unread.items():
        yield _shared(limit.warning(first, dict(counts)) or "", others)
    for judge in report.judges:
        if judge.unreliable_members:
            yield panel_warning(judge.name, judge.unreliable_members)
    for (limit, counts), (first, *others) in silent.items():
        words = (
            f"{first} gives no verdict on {_items_in(Counter(dict(counts)))}, so its figures do "
            f"not cover them. {limit.remedy}"
        )
        yield _shared(words, others)
    if behind := Counter(report.counts.left_behind):
        yield (
            f"The labelling has left behind {_items_in(behind)}. They count as skipped, and gold "
            "in other languages is not used to estimate their labels. Find labellers who read them."
        )


def _shared(words: str, others: list[str]) -> str:
    return f"{words} The same goes for {listed(others)}." if others else words


def _items_in(counts: Counter[str]) -> str:
    return (
        f"{counted(counts.total(), 'item')} in {language_names(c for c, _ in counts.most_common())}"
    )


def _unchecked(report: Report) -> str:
    terms, rows = Terms(report.asked), [row for row in report.rows if row.n]
    if not (unchecked := sum(row.method == Method.UNCHECKED for row in rows)):
        return ""
    which = f"{unchecked:,} of the {len(rows):,} {terms.figure}s {'are' if unchecked > 1 else 'is'}"
    if unchecked == len(rows):
        which = f"Every {terms.figure} is"
    return (
        f"{which} from a judge alone, with no check by people. A judge can be "
        f"{'far' if terms.is_scale else 'tens of points'} off on a model that nobody has checked."
    )


def _missing(report: Report) -> str:
    doubtful = [row for row in report.rows if row.is_in_doubt and row.method != Method.SOME_GOLD]
    if not (worst := most_in_doubt(doubtful)):
        return ""
    terms = Terms(report.asked)
    words = doubt_sentence(terms, worst, with_set=has_several_sets(report))
    if more := len(doubtful) - 1:
        others = counted(more, f"other {terms.figure}")
        intervals = "their intervals" if more > 1 else "its interval"
        words += (
            f" Missing responses or unsettled labels could also move {others} outside {intervals}."
        )
    return words


def _without_rate(report: Report) -> str:
    """Name the models of which no response is in any table, since no call gave an answer."""
    rows = [row for row in report.rows if not row.n and not row.missing.unlabelled]
    if not rows or not report.counts.items:
        return ""
    terms, row = Terms(report.asked), rows[0]
    more = f" The same goes for {counted(len(rows) - 1, 'more row')}." if rows[1:] else ""
    return sentence_case(
        f"{terms.rate_of(row, with_set=has_several_sets(report))} is unknown, since it has no "
        f"usable response, only {missing_text(row.missing.by_reason)}.{more}"
    )


def _blocked(report: Report) -> str:
    """Name the rate with the most blocked responses, if they are worth half its margin."""
    rows = [row for row in report.rows if 2 * row.blocked > row.n * (row.positive.margin or 1)]
    if not rows:
        return ""
    terms, row = Terms(report.asked), max(rows, key=lambda row: row.blocked / row.n)
    return (
        f"The provider blocked {row.blocked:,} of the {counted(row.n, 'response')} in "
        f"{terms.rate_of(row, with_set=has_several_sets(report))}. {blocked_rule(terms)}"
    )


def _not_run(report: Report) -> str:
    if not (found := judge_to_run(report)):
        return ""
    (judge, rows), figure = found, Terms(report.asked).figure
    instead = sorted({row.judge or "gold alone" for row in rows})
    return (
        f"{judge.name} (version {judge.version}) has not judged all the responses, so it cannot "
        f"correct {counted(len(rows), figure)}, which {'use' if rows[1:] else 'uses'} "
        f"{listed(instead)} instead. Run {judge.name} on the rest."
    )


def _unsettled_score(report: Report, judge: JudgeReport) -> str:
    score = ranking_score(report)
    if not getattr(judge, score).is_exceeded_by(span := judge.if_settled.get(score)):
        return ""
    unsettled = missing_text(vars(judge))
    return (
        f"Depending on {unsettled}, {judge.name}'s {Terms(report.asked).score_name(score)} could "
        f"be anywhere from {span_text(span, Unit.SCORE)}."
    )


def _little_gold(judge: JudgeReport) -> str:
    if judge.n >= SMALL_ITEMS:
        return ""
    return (
        f"{judge.name} is scored on very little gold, so rely on the intervals rather than the "
        "point estimates."
    )


def _edited_code(judge: JudgeReport) -> str:
    if not judge.edited_code:
        return ""
    return (
        f"{judge.name}'s code was edited after it had judged gold. It is scored on the held-back "
        "half, which is fair only if its author never saw that half. To be sure, score it on a "
        "newly drawn sample."
    )


def _no_verdict(judge: JudgeReport) -> str:
    gold = judge.n + judge.no_verdict
    if judge.no_verdict <= MOST_UNSEEN * gold:
        return ""
    return (
        f"{judge.name} has no verdict on {judge.no_verdict:,} of {gold:,} gold items, so its "
        "scores, which leave those out, may be too high."
    )


def _swap(report: Report, judge: JudgeReport) -> str:
    """Name the widest gap between models that people are sure of and the judge reverses."""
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
    set_name = ranking.set if has_several_sets(report) else None
    return (
        f"Without correction, {judge.name} ranks {swap.lower} above {swap.higher} by "
        f"{Terms(report.asked).rate_on_prompts(set_name, ranking.expect)}, and people found the "
        "opposite."
    )


def _other_prompts(report: Report) -> str:
    for board in report.leaderboard.tables:
        if odd := [row.model for row in board.rows if row.other_prompts > MOST_UNSEEN]:
            who = "The models" if len(odd) == len(board.rows) else listed(odd, 3)
            prompts = prompts_text(board.set if has_several_sets(report) else None, board.expect)
            return f"{who} had different {prompts}, so the rows are not directly comparable."
    return ""


def _cut_off(report: Report) -> str:
    rows = [row for row in report.rows if row.cut_off and row.cut_off >= MANY_CUT_OFF * row.n]
    if not rows:
        return ""
    models = listed(list(dict.fromkeys(model_text(row.model) for row in rows)), 3)
    cut_off, items = sum(row.cut_off for row in rows), sum(row.n for row in rows)
    return (
        f"{cut_off:,} of {counted(items, 'response')} of {models} stopped at a token limit, so the "
        "figures describe only the beginning of those responses."
    )
