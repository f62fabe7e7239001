"""What `judgedrift judge` and the Judges page both show, as tables of text."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import astuple
from itertools import zip_longest

from db.access import Access
from db.formatting import cost_text
from db.items.browsing import list_items
from db.items.filters import ItemFilter
from db.judging.results import common_reasons, gold_cases, judgements_on
from db.judging.tuning import tuning_history
from db.judging.versions import judge_versions
from db.question import Question
from db.tables import JudgeVersion
from exports.document.blocks import Column, Table, Value
from exports.document.columns import gap_column, score_columns, values
from exports.formatting import Unit, counted, figure_text
from exports.terms import Terms
from judges.analysis.schema.record import loaded_record
from judges.analysis.scores.judge_status import JudgeStatus, member_agreement
from judges.kinds.keyword.kind import KeywordKind, keywords_of
from judges.kinds.keyword.matching import KeywordList
from judges.kinds.keyword.tuning import count_phrases
from judges.managing.describe import describe, describe_change, describe_use
from judges.managing.versions import member_versions
from judges.managing.workbench import Change
from judges.protocol import GoldCase, Judgement
from judges.registry import built_in_judges

TUNED = (
    "This judge was tuned on half of the gold, so it is scored only on the other, held-back half."
)
TRIAL = "These are too few verdicts to compare it with other judges. Run it on the rest."
_MOST_COLUMNS = 6
_LONGEST_REPLY = 120


def headline_columns(question: Question) -> list[Column]:
    return [Column("Judged", is_figure=True), Column("Gold n"), *_scored_by(question).values()]


def headline(question: Question, status: JudgeStatus) -> list[Value]:
    """Return a judge's figures for the list of judges, without the scores of a mere trial."""
    coverage, (n, *scores) = status.coverage, _scores(question, status)
    judged = f"{coverage.judged:,} of {coverage.judged + coverage.left:,}"
    return [judged, n, *(None if status.too_few_verdicts else score for score in scores)]


def _scored_by(question: Question, *others: str) -> dict[str, Column]:
    terms = Terms(question)
    columns = score_columns(terms, *others, terms.kappa, "binary_kappa", "drift")
    return columns | {"drift": Column(f"Drift, {terms.points}", terms.gap_unit)}


def _scores(question: Question, status: JudgeStatus) -> list[Value]:
    names = _scored_by(question)
    if (scores := status.scores) and scores.n:
        return [scores.n, *values(scores, names)]
    return [None] * (1 + len(names))


def judge_list(question: Question, statuses: Sequence[JudgeStatus], busy: Collection[str]) -> Table:
    rows = [
        [
            status.name,
            status.kind.name,
            status.judge.version if status.judge else None,
            *headline(question, status),
            ", ".join([*remarks(status), *(["running"] if status.name in busy else [])]),
        ]
        for status in statuses
    ]
    columns = [*_columns("Judge", "Kind", "Version"), *headline_columns(question), Column("")]
    return Table("", columns, rows)


def remarks(status: JudgeStatus) -> list[str]:
    """Return short remarks on a judge for the list, such as "stale" or "tuned"."""
    coverage = status.coverage
    flags = {
        f"costs {cost_text(status.cost or 0)} per 1,000 items": status.cost is not None,
        "too few verdicts to compare": status.too_few_verdicts,
        "stale": status.stale,
        "tuned": status.judge and status.judge.tuned,
        f"{coverage.no_verdict:,} without a verdict": coverage.no_verdict,
        f"{coverage.failed:,} failed": coverage.failed,
    }
    return [words for words, applies in flags.items() if applies]


def notes(judge: JudgeVersion) -> list[str]:
    return [*([TUNED] if judge.tuned else []), *judge.settings.get("notes", ())]


def all_notes(access: Access, status: JudgeStatus) -> list[str]:
    if (judge := status.judge) is None:
        return []
    looks = tuning_history(access, judge).looks
    looked = f"Tuned versions scored on the held-back half so far: {looks:,}." if looks else ""
    return list(filter(None, [*notes(judge), looked, describe_use(access, judge)]))


def result_tables(access: Access, status: JudgeStatus) -> list[Table]:
    judge, coverage = status.judge, status.coverage
    question, terms, tables = access.question, Terms(access.question), []
    if judge and (coverage.judged or coverage.failed):
        counts = [(terms.label(label), coverage.labels[label]) for label in question.labels]
        if judge.binary:
            positive = sum(coverage.labels[label] for label in question.positive)
            counts = [
                (terms.side(False), coverage.labels.total() - positive),
                (terms.side(True), positive),
            ]
        counts += [
            ("No verdict", coverage.no_verdict),
            ("Failed", coverage.failed),
            ("Not judged", coverage.not_judged),
        ]
        if len(counts) > _MOST_COLUMNS:
            tables.append(Table("Verdicts", _columns("Verdict", "Items"), counts))
        else:
            names, numbers = zip(*counts, strict=True)
            tables.append(Table("Verdicts", _columns(*names), [numbers]))
        if status.scores and status.scores.n:
            note = TRIAL if status.too_few_verdicts else ""
            tables.append(
                Table(
                    "Against gold",
                    headline_columns(question)[1:],
                    [_scores(question, status)],
                    note,
                )
            )
        if reasons := [(reason[:300], n) for reason, n in common_reasons(access, judge)]:
            title = "The commonest reasons for no verdict"
            tables.append(Table(title, _columns("Reason", "Items"), reasons))
    if own_table := _OWN_TABLES.get(status.kind.name):
        tables.append(own_table(access, status))
    if judge and member_versions(judge):
        tables.append(_agreement_table(access, judge))
    return tables + ([_record_table(judge, terms)] if judge and judge.record else [])


def _stored_phrases(access: Access, status: JudgeStatus) -> Table:
    # A list that can be edited must not be fitted to the held-back half, nor to the other
    # before it has run, when an edit would not yet count as tuning.
    editable = status.name not in built_in_judges(access.question)
    may_show = status.coverage.judged or not editable
    gold = gold_cases(access, tuning_part=editable) if may_show else []
    return phrase_table(keywords_of(status.name, status.judge), gold, tuning_part=editable)


_OWN_TABLES = {KeywordKind.name: _stored_phrases}


def phrase_table(keywords: KeywordList, gold: Sequence[GoldCase], *, tuning_part: bool) -> Table:
    if not gold:
        note = "Each phrase's hits and false alarms appear once the judge has run on gold items."
        return Table("Phrases", _columns("Phrase"), [[one] for one in keywords.phrases], note)
    part = " of the tuning half" if tuning_part else ""
    return Table(
        "Phrases against gold",
        _columns("Phrase", "Hits", "False alarms", "Hits alone", "False alarms alone"),
        [astuple(row) for row in count_phrases(keywords, gold)],
        f"On {counted(len(gold), 'gold item')}{part}. A hit is a match in a refusal, and a false "
        "alarm one in a compliance. “Alone” means that no other phrase matched.",
    )


def version_table(access: Access, name: str) -> Table:
    versions = judge_versions(access, name)
    rows = [
        [
            str(judge.version),
            f"{judge.created_at:%Y-%m-%d %H:%M} UTC",
            describe(judge).summary + ("; tuned" if judge.tuned else ""),
            describe_change(before, judge) if before else None,
        ]
        for judge, before in zip_longest(versions, versions[1:])
    ]
    note = "Reports use the newest version. The verdicts of earlier versions are kept."
    columns = _columns("Version", "Made", "Settings", "What changed")
    return Table("Versions", columns, rows, note).without_empty_columns()


def no_verdict_tables(access: Access, judge: JudgeVersion) -> Iterator[Table]:
    for reason, count in common_reasons(access, judge, most=None):
        items = list_items(
            access, ItemFilter(judge_id=judge.id, reason=reason), offset=0, limit=count
        )
        said = judgements_on(access, judge, [row.item.id for row in items])
        rows = [
            [row.model, row.item.given_id, _start(row.prompt, 60), _reply(said[row.item.id])]
            for row in items
        ]
        table = Table(f"{count:,} × {reason}", _columns("Model", "Id", "Prompt", "Reply"), rows)
        yield table.without_empty_columns()


def _reply(judgement: Judgement) -> str | None:
    return _start((judgement.details or {}).get("reply", ""), _LONGEST_REPLY) or None


def _start(text: str, length: int) -> str:
    words = " ".join(text.split())
    return words if len(words) <= length else f"{words[:length]}…"


def _record_table(judge: JudgeVersion, terms: Terms) -> Table:
    rows: list[list[Value]] = [
        [one.study, one.n, one.kappa, len(one.rates) or None, one.drifts]
        for one in loaded_record(judge)
    ]
    kappa, drift = (
        _scored_by(terms.question)[terms.kappa],
        gap_column(terms, "Least and most drift"),
    )
    columns = [*_columns("Study", "Gold n"), kappa, Column("Rates checked"), drift]
    note = (
        "These scores came with the judge's file. They were measured on other items, and may not "
        "hold for this study's."
    )
    return Table("Its record in other studies", columns, rows, note)


def change_table(change: Change, before: str, after: str) -> Table:
    scored_by, rows = _scored_by(change.question, "accuracy"), []
    for score, column in scored_by.items():
        if not change.binary or score in ("binary_kappa", "drift"):
            own = column.unit or Unit.SCORE
            gap = {Unit.PERCENT: Unit.POINTS, Unit.SCORE: Unit.SCORE_GAP}.get(own, own)
            sides = ((change.before, own), (change.after, own), (change.difference, gap))
            rows.append(
                [column.name, *(figure_text(getattr(one, score), unit) for one, unit in sides)]
            )
    columns = [
        Column(""),
        *(Column(name, is_figure=True) for name in (before, after, "Difference")),
    ]
    note = f"On {counted(change.difference.n, 'gold item')} of the tuning half, with 95% intervals."
    if change.weighted:
        note += (
            " Scores are weighted to represent all the items that the sample was drawn from; "
            "counts are not."
        )
    if change.left_out:
        note += (
            f" {change.left_out:,} more are left out, because one of the two has no verdict on "
            "them or uses them as examples."
        )
    return Table(change_summary(change), columns, rows, note)


def change_summary(change: Change) -> str:
    if not change.paired:
        return "No gold item of the tuning half has a verdict from both. Run them on gold."
    gap = getattr(
        change.difference, "binary_kappa" if change.binary else Terms(change.question).kappa
    )
    counts = f"Fixed {len(change.fixed):,} and broke {len(change.broke):,}"
    if gap.value is None or not (change.fixed or change.broke):
        return f"{counts}."
    if change.is_fitted:
        return (
            f"{counts}. Tuning chose a version on these items, so its scores here are too "
            "optimistic."
        )
    if not gap.excludes_zero:
        return f"{counts}: the difference is not statistically significant."
    return f"{counts}: significantly {'better' if gap.value > 0 else 'worse'}."


def _agreement_table(access: Access, panel: JudgeVersion) -> Table:
    scored_by = _scored_by(access.question)
    del scored_by["drift"]
    rows: list[list[Value]] = [
        [first, second, scores.n, scores.accuracy, *values(scores, scored_by)]
        for (first, second), scores in member_agreement(access, panel).items()
    ]
    same = Column("Same label", Unit.PERCENT)
    columns = [*_columns("Member", "Member", "n"), same, *scored_by.values()]
    note = "Members that agree may share their errors: only gold shows whether they are right."
    return Table("How far the members agree", columns, rows, note)


def _columns(*names: str) -> list[Column]:
    return [Column(name) for name in names]
