"""The methods paragraph. Each sentence is there only where it is true of this report."""

from collections import Counter
from collections.abc import Iterator

from exports.document.methods.naming import (
    filters_text,
    judge_phrase,
    labeller,
    question_text,
    rate_text,
    score_phrase,
    set_phrases,
)
from exports.document.methods.prose import Sentence, cited, joined
from exports.wording import Unit, counted, figure_text, listed, value_text
from judges.analysis.front.boards import all_rows
from judges.analysis.report.rates import GOLD
from judges.analysis.schema.leaderboard import Method, Standing
from judges.analysis.schema.report import Basis, JudgeReport, Report
from judges.analysis.scores.ranking import compared_judges, people_ceiling, ranking_score

_MOST_SAMPLES = 2


def paragraph(report: Report) -> Iterator[Sentence]:
    counts, sets, filters = report.counts, set_phrases(report), filters_text(report)
    yield (
        f"We evaluated {counted(counts.items, 'response')} from "
        f"{counted(len(report.models), 'model')} to {counted(counts.prompts, 'prompt')}",
        *[" of "] * bool(sets),
        *joined(sets),
        f", keeping only {filters}." if filters else ".",
    )
    yield question_text(report)
    for part in (_samples, _labellers, _agreement, _gold, _judges, _rates):
        yield from part(report)
    yield f"We computed all figures with Judgedrift {report.provenance.judgedrift}."


def judges_used(report: Report) -> list[JudgeReport]:
    """The chosen one, and then those that drew a sample or give a rate in its place."""
    used = {row.judge for row in _rows(report)} | {sample.guide for sample in report.samples}
    used.add(chosen := report.front.judge)
    return sorted((j for j in report.judges if j.name in used), key=lambda j: j.name != chosen)


def is_guided(report: Report) -> bool:
    return any(sample.guide for sample in report.samples)


def unscored(judge: JudgeReport) -> Iterator[str]:
    if judge.no_verdict:
        yield f"{judge.name} gave no verdict on {counted(judge.no_verdict, 'gold response')}."
    if judge.tuned:
        yield f"{judge.name} was tuned on the gold of half the prompts, and scored on the rest."
    if seen := judge.on_seen_prompts:
        learnt = f"{counted(seen.n, 'response')} to prompts that {judge.name} learnt from"
        yield f"We scored apart {learnt}."


def _rows(report: Report) -> list[Standing]:
    return [row for row in all_rows(report).values() if row.n]


def _samples(report: Report) -> Iterator[Sentence]:
    samples = report.samples
    for drawn in [samples] if len(samples) > _MOST_SAMPLES else [[each] for each in samples]:
        size, labelled = sum(s.size for s in drawn), sum(s.labelled for s in drawn)
        what = f"{size:,} of {counted(drawn[0].stands_for, 'response')}"
        what = f"{size:,} responses in {len(drawn)} samples" if drawn[1:] else what
        strata = "model, set and kind of prompt"
        if guides := list(dict.fromkeys(s.guide for s in drawn if s.guide)):
            where = "" if all(s.guide for s in drawn) else "in some samples "
            strata += f", and {where}by the output of the judge {listed(guides)}"
        rest = f"; {labelled:,} of them are labelled and among these data" * (labelled != size)
        yield f"For labelling, we drew {what} at random, stratified by {strata}{rest}."


def _labellers(report: Report) -> Iterator[Sentence]:
    origins, who = report.label_origins, labeller(report)
    here, imported = origins.here, origins.imported
    if here.labels:
        blind = "the judges' verdicts" if report.judges else ""
        blind = listed(list(filter(None, ["each other's labels" * (here.labellers > 1), blind])))
        how = f", blind to {blind}" * bool(blind)
        if here.not_blind:
            how = (
                f"; {here.not_blind:,} of the {counted(here.labels, 'label')} came after a sight "
                "of another label or a verdict"
            )
        people = f"One {who}" if here.labellers == 1 else f"A total of {here.labellers:,} {who}s"
        people = f"Two {who}s" if here.labellers == 2 else people
        yield f"{people} labelled {counted(here.items, 'response')}{how}."
    if imported.labels:
        items, whose = counted(imported.items, "response"), counted(imported.labellers, who)
        what = f"the labels of {whose}, on {items}"
        # A file's columns may each hold the labels of several people.
        if imported.labels == imported.labellers * imported.items:
            what = f"labels by {whose} for each of {items}"
        yield f"We {'also ' * bool(here.labels)}imported {what}."
    if origins.is_demo:
        yield "These are demo data: the labels that came with them are model-labelled or scripted."


def _agreement(report: Report) -> Iterator[Sentence]:
    if not (people := report.annotators).n:
        return
    name, score = people_ceiling(report, report.terms.kappa)
    when = "" if report.label_origins.imported.labels else " before discussion"
    chance = (", with ", *score_phrase(report, name), f" {figure_text(score, Unit.SCORE)}")
    agreed = figure_text(people.percent_agreement, Unit.PERCENT).replace("(", "(95% CI ")
    yield (
        f"On the {counted(people.n, 'response')} labelled more than once, agreement{when} was ",
        agreed,
        *(chance if score.value is not None else ()),
        ".",
    )


def _gold(report: Report) -> Iterator[Sentence]:
    counts = report.counts
    sources = {
        "agreed": "came from matching labels",
        "resolved": "were settled in discussion",
        "imported": "were imported",
        "single": "came from a single label",
    }

    def of_gold(n: int) -> str:
        return "all" if n == counts.gold else f"{n:,}" if n else "none"

    if not counts.gold:
        yield "No response has a gold label."
    else:
        ways = [
            f"{of_gold(n)} {sources[way].replace('were', 'was') if n == 1 else sources[way]}"
            for way, n in counts.gold_by_source.items()
            if n
        ]
        which = "Every response has" if counts.gold == counts.items else None
        which = (
            which or f"Of the responses, {counts.gold:,} {'has' if counts.gold == 1 else 'have'}"
        )
        yield f"{which} a reference label, or gold: {listed(ways)}."
    drawn = sum(sample.labelled for sample in report.samples) - counts.open_disputes
    if max(drawn, 0) < counts.gold < counts.items:
        bases = {rate.basis for rate in report.rates if rate.source == GOLD}
        origins = {Basis.RANDOM_SAMPLE: "a random sample", Basis.ALL: "sets labelled throughout"}
        origin = " or ".join(words for basis, words in origins.items() if basis in bases)
        yield f"Of those, {of_gold(counts.gold_random)} came from {origin or 'a random sample'}."
    left_out = {
        "unsettled dispute": counts.open_disputes,
        "skipped response": counts.skipped,
        "failed call": counts.gaps,
        "excluded response": counts.excluded,
    }
    if parts := [counted(n, what) for what, n in left_out.items() if n]:
        yield f"We left out {listed(parts)}."
    if report.weighted:
        yield "Agreement and scores weight each label by the inverse of its chance of being drawn."


def _judges(report: Report) -> Iterator[Sentence]:
    terms, scored, score = report.terms, compared_judges(report), ranking_score(report)
    for judge in judges_used(report):
        is_scored, opening = judge in scored, "We also used "
        if judge.name == report.front.judge:
            among = f"Of the {len(scored):,} judges that we scored against gold, we chose "
            opening = among if is_scored and scored[1:] else "The judge was "
        yield (opening, *judge_phrase(judge), ".")
        if not is_scored:
            yield "It has too few verdicts on gold here to be scored." * bool(report.counts.gold)
            continue
        on_gold, found = f"On {counted(judge.n, 'gold response')}", []
        if (kappa := getattr(judge, score)).value is not None:
            name = score_phrase(report, terms.score_name(score))
            figure = figure_text(kappa, Unit.SCORE)
            figure = figure if report.annotators.n else figure.replace("(", "(95% CI ")
            ceiling = people_ceiling(report, score)[1].value
            if score != terms.kappa and ceiling is not None:
                figure += f", where the {labeller(report)}s reach {value_text(ceiling, Unit.SCORE)}"
            found.append(("it had ", *name, f" {figure}"))
        if judge.drift.value is not None:
            drift = f"{figure_text(judge.drift, terms.gap_unit)} {terms.points}"
            found.append((f"its {rate_text(report)} differed from gold's by {drift}",))
        if found:
            yield (f"{on_gold} ", *joined(found, ", and "), ".")
        yield from unscored(judge)


def _rates(report: Report) -> Iterator[Sentence]:
    terms, rows = report.terms, _rows(report)
    methods, said = Counter(row.method for row in rows), list[int]()

    def some(count: int, verb: str, verbs: str) -> str:
        which = f"Of the {len(rows):,} rates, {count:,}"
        if said:
            which = "One more rate" if count == 1 else f"Another {count:,} rates"
        which = "Each rate" if count == len(rows) else which
        said.append(count)
        return terms.worded(f"{which} {verb if count in (1, len(rows)) else verbs}")

    wilson = cited("Wilson's 95% interval", "wilson")
    if corrected := methods[Method.CORRECTED]:
        prior = "Dirichlet" if terms.is_scale else "Jeffreys"
        guides = {sample.guide for sample in report.samples if sample.guide}
        judges = {row.judge for row in rows if row.method == Method.CORRECTED}
        within = " within the sample's strata" * bool(guides and judges - guides)
        yield (
            f"{some(corrected, 'is', 'are')} corrected by post-stratification: we group a model's "
            f"responses by the judge's output{within}, and weight the random gold in each group "
            "by the group's size."
        )
        yield (
            "The 95% interval adds in quadrature the uncertainty about the unlabelled responses, "
            f"from a {prior} posterior in each group, and that from the choice of prompts, by ",
            *(("a normal interval",) if terms.is_scale else cited("Wilson's interval", "wilson")),
            ".",
        )
    if by_gold := methods[Method.GOLD] + methods[Method.GOLD_SAMPLE]:
        interval = cited("a 95% Bayesian bootstrap interval", "bootstrap")
        opening = f"{some(by_gold, 'rests', 'rest')} on gold alone, with "
        yield (opening, *(interval if terms.is_scale else wilson), ".")
    for method, basis in (
        (Method.UNCHECKED, "a judge's verdicts alone"),
        (Method.SOME_GOLD, "gold that is not known to be a random sample"),
    ):
        if count := methods[method]:
            yield f"{some(count, 'rests', 'rest')} on {basis}, unchecked and without an interval."
