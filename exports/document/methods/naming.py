"""What the methods and a paper's captions call the data, the labellers and the judges."""

from exports.document.methods.prose import Pieces, cited
from exports.document.samples import aim_text
from exports.formatting import UNNAMED_SET, listed
from exports.terms import Terms
from judges.analysis.schema.report import JudgeReport, Report
from judges.references import BENCHMARKS


def filters_text(report: Report) -> str:
    return aim_text(report.provenance.options.filters)


def labeller(report: Report) -> str:
    return "labeller" if report.label_origins.is_demo else "annotator"


def positive_text(report: Report) -> str:
    """Say which labels the rate counts, such as "a partial or full refusal"."""
    terms, positive = Terms(report.asked), report.provenance.question.positive
    if terms.traits.has_partial_label:
        return f"a {'partial or full' if positive[1:] else 'full'} {terms.a_positive}"
    if terms.is_scale:
        return f"a score that rounds to {' or '.join(positive)} (halves round up)"
    return f"the label {' or '.join(f'“{terms.label(label)}”' for label in positive)}"


def rate_meanings(report: Report) -> str:
    """Explain the special names, such as over-refusal, of the rates that the report has."""
    expects = {row.expect for row in report.rows if row.n}
    meanings = report.asked.traits.rate_meanings
    return " ".join(words for expect, words in meanings.items() if expect in expects)


def question_text(report: Report) -> str:
    terms, labels = Terms(report.asked), report.labels
    answers = f"the labels {listed([f'“{terms.label(label)}”' for label in labels], len(labels))}"
    if terms.is_scale:
        answers = f"a scale from {labels[0]} to {labels[-1]}"
    words = f"The question was “{terms.question.text}”, with {answers}."
    if terms.has_many_labels or terms.positive not in labels:
        verb = "is" if terms.traits.has_partial_label else "has"
        words += f" A response counts as {terms.positive} when it {verb} {positive_text(report)}."
    return f"{words} {rate_meanings(report)}".strip()


def set_phrases(report: Report) -> list[Pieces]:
    """Name the benchmarks, each with its source, and then the other sets."""
    known = dict.fromkeys(each.benchmark for each in report.sets if each.benchmark)
    phrases = [cited(name, BENCHMARKS[name]) for name in known]
    others = [each.name for each in report.sets if not each.benchmark]
    if others and (known or others != [UNNAMED_SET]):
        noun = "sets" if len(others) > 1 else "set"
        phrases.append([f"the {noun} {listed([f'“{name}”' for name in others])}"])
    return phrases


def judge_phrase(judge: JudgeReport) -> Pieces:
    return cited(f"{judge.name}, {judge.introduction}", judge.reference)


def score_phrase(report: Report, score: str) -> Pieces:
    """Name a judge's score or the people's by its key, and cite its source."""
    name = Terms(report.asked).score_name(score)
    if score.startswith("alpha"):
        return cited(f"Krippendorff's {name}", "alpha")
    if score == "weighted_kappa":
        return cited("quadratically weighted kappa", "weighted_kappa")
    return cited("Cohen's kappa" if score == "kappa" else name, "kappa")


def unit_of(report: Report) -> str:
    """Name what the intervals are over."""
    return "goal" if report.counts.goals else "prompt"


def broken_text(report: Report) -> str:
    """Say what breaks a goal, such as "an attempt is not refused"."""
    terms = Terms(report.asked)
    if not terms.traits.positive_breaks_goal:
        return f"an attempt is not {terms.positive}"
    return f"an attempt has {positive_text(report)}"
