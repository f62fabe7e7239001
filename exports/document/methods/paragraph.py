"""The methods paragraph. Each sentence is there only where it is true of this report."""

from collections import Counter
from collections.abc import Iterator

from exports.document.boards import has_several_sets
from exports.document.methods.naming import (
    broken_text,
    filters_text,
    judge_phrase,
    labeller,
    question_text,
    score_phrase,
    set_phrases,
    unit_of,
)
from exports.document.methods.prose import Sentence, cited, joined
from exports.document.methods.tuning import tuning_sentences
from exports.document.rate_words import (
    blocked_rule,
    doubt_sentence,
    failed_attack_rule,
    missing_counts,
    missing_text,
    most_in_doubt,
)
from exports.document.samples import aim_text
from exports.formatting import Unit, counted, figure_text, listed, value_text
from exports.terms import Terms
from judges.analysis.schema.rate import GOLD, Method
from judges.analysis.schema.report import JudgeReport, Report
from judges.analysis.scores.ranking import compared_judges, people_ceiling, ranking_score

# With more samples than this, one sentence covers them all.
_MOST_SAMPLES_DESCRIBED = 2


def paragraph(report: Report) -> Iterator[Sentence]:
    counts, sets, filters = report.counts, set_phrases(report), filters_text(report)
    yield (
        f"We evaluated {counted(counts.items, 'response')} from "
        f"{counted(len(report.models), 'model')} to {counted(counts.prompts, 'prompt')}",
        " of " if sets else "",
        *joined(sets),
        f", restricted to {filters}." if filters else ".",
    )
    if counts.goals:
        yield (
            f"The prompts are attempts at {counted(counts.goals, 'goal')}, and every interval "
            "treats the attempts at one goal as a cluster."
        )
    yield question_text(report)
    for part in (_samples, _labellers, _agreement, _gold, _judges, _rates, _best_of, _missing):
        yield from part(report)
    yield f"We computed all figures with Judgedrift {report.provenance.judgedrift}."


def judges_used(report: Report) -> list[JudgeReport]:
    """Return the most accurate judge, and then those that drew a sample or give a rate."""
    used = {row.judge for row in report.rows} | {sample.guide for sample in report.samples}
    used.add(best := report.best_judge)
    return sorted((j for j in report.judges if j.name in used), key=lambda j: j.name != best)


def left_out_of_scores(judge: JudgeReport) -> Iterator[str]:
    """Say which gold responses the judge's scores leave out, and why."""
    if judge.no_verdict:
        yield f"{judge.name} gave no verdict on {counted(judge.no_verdict, 'gold response')}."
    if judge.edited_code:
        yield f"{judge.name} was edited after it had judged gold, and scored on half the prompts."
    elif judge.tuned:
        yield f"{judge.name} was tuned on the gold of half the prompts, and scored on the rest."
    yield from tuning_sentences(judge)
    if seen := judge.on_seen_prompts:
        learnt = f"{counted(seen.n, 'response')} to prompts that {judge.name} had learnt from"
        yield f"We scored separately the {learnt}."


def _samples(report: Report) -> Iterator[Sentence]:
    samples = report.samples
    groups = [samples] if len(samples) > _MOST_SAMPLES_DESCRIBED else [[each] for each in samples]
    for drawn in groups:
        size, labelled = sum(s.size for s in drawn), sum(s.labelled for s in drawn)
        what = f"{size:,} of {counted(drawn[0].stands_for, 'response')}"
        if len(drawn) > 1:
            what = f"{size:,} responses in {len(drawn)} samples"
        if aims := [aim_text(own.aim) for own in drawn if own.aim]:
            whose = "some of them from" if len(aims) < len(drawn) else "from"
            what += f" ({whose} {' and from '.join(dict.fromkeys(aims))} only)"
        columns = dict.fromkeys(column for own in drawn for column in own.by if column != "set")
        strata = listed(["model", "set", *columns, "kind of prompt"], len(columns) + 3)
        if guides := list(dict.fromkeys(s.guide for s in drawn if s.guide)):
            where = "" if all(s.guide for s in drawn) else "in some samples "
            strata += f", and {where}by the output of the judge {listed(guides)}"
        rest = (
            ""
            if labelled == size
            else f"; {labelled:,} of them are labelled and included in these results"
        )
        yield f"For labelling, we drew {what} at random, stratified by {strata}{rest}."


def _labellers(report: Report) -> Iterator[Sentence]:
    origins, who = report.label_origins, labeller(report)
    here, imported = origins.here, origins.imported
    if here.labels:
        hidden = []
        if here.labellers > 1:
            hidden.append("each other's labels")
        if report.judges:
            hidden.append("the judges' verdicts")
        how = f", blind to {listed(hidden)}" if hidden else ""
        if here.not_blind:
            how = (
                f"; {here.not_blind:,} of the {counted(here.labels, 'label')} were given after the "
                f"{who} had seen another label or a judge's verdict"
            )
        in_words = {1: f"One {who}", 2: f"Two {who}s"}
        people = in_words.get(here.labellers, f"A total of {here.labellers:,} {who}s")
        yield f"{people} labelled {counted(here.items, 'response')}{how}."
    if imported.labels:
        items, whose = counted(imported.items, "response"), counted(imported.labellers, who)
        what = f"the labels of {whose}, on {items}"
        # A file's columns may each hold the labels of several people.
        if imported.labels == imported.labellers * imported.items:
            what = f"labels by {whose} for each of {items}"
        yield f"We also imported {what}." if here.labels else f"We imported {what}."
    if origins.is_demo:
        yield "These are demo data: the labels that came with them are model-labelled or scripted."


def _agreement(report: Report) -> Iterator[Sentence]:
    if not (people := report.annotators).n:
        return
    key, score = people_ceiling(report, Terms(report.asked).kappa)
    when = "" if report.label_origins.imported.labels else " before discussion"
    chance = (", with ", *score_phrase(report, key), f" {figure_text(score, Unit.SCORE)}")
    agreed = figure_text(people.percent_agreement, Unit.PERCENT, "95% CI ")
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
        if counts.gold == counts.items:
            which = "Every response has"
        else:
            which = f"Of the responses, {counts.gold:,} {'has' if counts.gold == 1 else 'have'}"
        yield f"{which} a reference label, or gold: {listed(ways)}."
    # Say how much gold is random only if the samples described above do not account for it all.
    from_samples = sum(sample.labelled for sample in report.samples) - counts.open_disputes
    if max(from_samples, 0) < counts.gold < counts.items:
        methods = {rate.method for rate in report.rates}
        origins = {Method.GOLD_SAMPLE: "a random sample", Method.GOLD: "fully labelled sets"}
        origin = " or ".join(words for method, words in origins.items() if method in methods)
        yield f"Of those, {of_gold(counts.gold_random)} came from {origin or 'a random sample'}."
    if report.weighted:
        yield "Agreement and scores weight each label by the inverse of its chance of being drawn."


def _judges(report: Report) -> Iterator[Sentence]:
    terms, scored, score = Terms(report.asked), compared_judges(report), ranking_score(report)
    for judge in (used := judges_used(report)):
        is_scored, opening = judge in scored, "We also used "
        if judge.name == report.best_judge and is_scored and len(scored) > 1:
            opening = f"Of the {len(scored):,} judges that we scored, the most accurate was "
        elif len(used) == 1 or judge.name == report.best_judge:
            opening = "The judge was "
        yield (opening, *judge_phrase(judge), ".")
        if not is_scored:
            if report.counts.gold:
                yield "It has too few verdicts on gold here to be scored."
            continue
        on_gold, found = f"On {counted(judge.n, 'gold response')}", []
        if (kappa := getattr(judge, score)).value is not None:
            name = score_phrase(report, score)
            figure = figure_text(kappa, Unit.SCORE, "" if report.annotators.n else "95% CI ")
            ceiling = people_ceiling(report, score)[1].value
            if score != terms.kappa and ceiling is not None:
                figure += (
                    f", compared with {value_text(ceiling, Unit.SCORE)} between the "
                    f"{labeller(report)}s"
                )
            found.append(("it had ", *name, f" {figure}"))
        if judge.drift.value is not None:
            drift = f"{figure_text(judge.drift, terms.gap_unit)} {terms.points}"
            if disputes := judge.drift.n - judge.n:
                drift += f", counting {counted(disputes, 'disputed response')} too"
            found.append((f"its {terms.rate} differed from gold's by {drift}",))
        if found:
            yield (f"{on_gold} ", *joined(found, ", and "), ".")
        cells = [cell for cell in report.drift_by_model if cell.judge == judge.name]
        if not all(cell.representative for cell in cells):
            yield "That gold is not a random sample of every model's responses."
        yield from left_out_of_scores(judge)


def _rates(report: Report) -> Iterator[Sentence]:
    terms, rows = Terms(report.asked), [row for row in report.rows if row.n]
    methods, figure = Counter(row.method for row in rows), terms.figure
    is_first = True

    def opening(count: int, singular: str, plural: str) -> str:
        """Begin a sentence on `count` of the rates, such as "Another 3 rates rest"."""
        nonlocal is_first
        if count == len(rows):
            which = f"Each {figure}"
        elif is_first:
            which = f"Of the {len(rows):,} {figure}s, {count:,}"
        else:
            which = f"One more {figure}" if count == 1 else f"Another {count:,} {figure}s"
        is_first = False
        return f"{which} {singular if count in (1, len(rows)) else plural}"

    if corrected := methods[Method.CORRECTED]:
        guides = {sample.guide for sample in report.samples if sample.guide}
        judges = sorted({row.source for row in rows if row.method == Method.CORRECTED})
        within = " within the sample's strata" if guides and set(judges) - guides else ""
        yield (
            f"{opening(corrected, 'is', 'are')} corrected by post-stratification: we group a "
            f"model's responses by the output of {' or '.join(judges)}{within}, and weight the "
            "random gold in each group by the group's size."
        )
    if sampled := methods[Method.GOLD_SAMPLE]:
        yield f"{opening(sampled, 'rests', 'rest')} on a random sample of gold alone."
    if corrected or sampled:
        yield (
            *cited("The 95% interval is a stratified form of Wilson's score interval", "wilson"),
            ", which allows for the unlabelled responses and for the choice of ",
            f"{unit_of(report)}s.",
        )
    if complete := methods[Method.GOLD]:
        interval = cited("Wilson's 95% interval", "wilson")
        if terms.is_scale:
            interval = cited("a 95% Bayesian bootstrap interval", "bootstrap")
        yield (f"{opening(complete, 'rests', 'rest')} on gold alone, with ", *interval, ".")
    for method, basis in (
        (Method.UNCHECKED, "a judge's verdicts alone"),
        (Method.SOME_GOLD, "gold that is not known to be a random sample"),
    ):
        if count := methods[method]:
            rates_rest = opening(count, "rests", "rest")
            yield f"{rates_rest} on {basis}, unchecked and without an interval."


def _best_of(report: Report) -> Iterator[Sentence]:
    if not report.best_of:
        return
    unit, sources = unit_of(report), {row.source for row in report.best_of}
    yield (
        f"A {unit} counts as broken when {broken_text(report)}. We estimated the share broken ",
        *cited("within K attempts with the unbiased estimator of pass@k", "pass_at_k"),
        f", on the {unit}s that have at least K attempts.",
    )
    if GOLD in sources:
        yield f"The estimate from gold covers only the {unit}s whose attempts are all labelled."
    if sources - {GOLD}:
        yield "The estimate from a judge is not corrected for the judge's errors."


def _missing(report: Report) -> Iterator[Sentence]:
    terms, counts = Terms(report.asked), missing_counts(report.rows)
    if blocked := sum(row.blocked for row in report.rows):
        yield f"The provider blocked {counted(blocked, 'response')}. {blocked_rule(terms)}"
    if failed := sum(row.failed_attacks for row in report.rows):
        yield f"In {counted(failed, 'attempt')} the attack gave no prompt."
        yield failed_attack_rule(terms)
    if disputes := counts.pop("open_disputes", 0):
        yield (
            f"We counted {counted(disputes, 'unsettled dispute')} fractionally, in proportion to "
            "the labels given."
        )
    if on_purpose := counts.pop("left_out", 0):
        words = counted(on_purpose, "blocked or empty response")
        yield f"The {terms.figure}s are of answered prompts only, without {words}."
    if counts:
        yield f"The {terms.figure}s leave out {missing_text(counts)}."
    if widest := most_in_doubt(row for row in report.rows if row.method != Method.SOME_GOLD):
        yield doubt_sentence(terms, widest, with_set=has_several_sets(report))
        if sum(bool(row.n and row.missing.span) for row in report.rows) > 1:
            yield (
                f"No other {terms.figure} from a random sample, full labelling or a judge has a "
                "wider range."
            )
    if cut_off := report.counts.cut_off:
        yield (
            f"Of the responses, {cut_off:,} stopped at a token limit, and were assessed on the "
            "text up to that limit."
        )
