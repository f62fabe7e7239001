"""What the methods paragraph leaves to an appendix."""

from collections.abc import Iterator

from exports.document.methods.naming import unit_of
from exports.document.methods.paragraph import judges_used, left_out_of_scores
from exports.document.methods.prose import Sentence, cited
from exports.formatting import counted, listed
from exports.terms import Terms
from judges.analysis.sampling import BAND_CUTS
from judges.analysis.schema.report import Report
from judges.analysis.scores.ranking import compared_judges


def details(report: Report) -> Iterator[Sentence]:
    counts, record, terms = report.counts, report.provenance, Terms(report.asked)
    yield record.about
    yield from _sampling(report)
    if scored := compared_judges(report):
        yield (
            "Each judge is scored on the gold for which it gave a verdict, and its drift is its "
            f"{terms.rate} minus gold's on those responses."
        )
    used = {judge.name for judge in judges_used(report)}
    yield from (
        words for judge in scored if judge.name not in used for words in left_out_of_scores(judge)
    )
    yield from binary_notes(report)
    caveats = {
        "responses picked out by hand, and scored separately": counts.gold_picked,
        "blocked responses, on which no judge is scored": counts.blocked,
        "labels that were not blind": counts.labels_not_blind,
        "gold labels changed after a verdict was seen": counts.gold_changed_after_verdict,
    }
    if found := [f"{what}: {n:,}" for what, n in caveats.items() if n]:
        yield "; ".join(found).capitalize() + "."
    if counts.gold or report.annotators.n:
        yield (
            *cited("Intervals are 95%: Wilson's for proportions", "wilson"),
            *cited(
                f", with an effective sample size where {unit_of(report)}s repeat", "effective_n"
            ),
            *cited(", and for other scores a Bayesian bootstrap", "bootstrap"),
            f" over {unit_of(report)}s ({record.resamples:,} resamples, seed {record.seed}).",
        )
    yield f"The data's fingerprint in Judgedrift {record.judgedrift} is {record.fingerprint}."


def binary_notes(report: Report) -> list[str]:
    return [
        f"{judge.name} says only refused or not, so it cannot leave partial refusals out."
        for judge in report.judges
        if judge.binary and report.provenance.options.full_only
    ]


def _sampling(report: Report) -> Iterator[str]:
    for sample in report.samples:
        guide = f", and was guided by {sample.guide} (version {sample.guide_version})"
        drawn = f"{sample.size:,} of {counted(sample.stands_for, 'response')}"
        yield f"The sample of {drawn} had the seed {sample.seed}{(guide if sample.guide else '')}."
    if any(sample.guide for sample in report.samples):
        of = "a positive label"
        cuts = listed([f"{cut:g}" for cut in BAND_CUTS])
        chances = f" or, where it gives one, its probability of {of}, cut at {cuts}"
        yield (
            "A guided sample's strata are the guiding judge's "
            f"verdicts{'' if report.asked.is_scale else chances}. When another judge is corrected, "
            "its verdicts subdivide those strata."
        )
    if report.weighted:
        yield (
            "Where a sample represents a group of responses, weighted scores use only the sample's "
            "labels, and leave out any other labels in that group. Counts are not weighted."
        )
