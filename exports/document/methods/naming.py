"""What the methods and a paper's captions call the data, the labellers and the judges."""

from db.responses import Expect
from exports.document.methods.prose import Pieces, cited
from exports.document.samples import aim_text
from exports.wording import listed
from judges.analysis.schema.report import JudgeReport, Report
from judges.references import BENCHMARKS

# The sets' name where a file gives none.
UNNAMED_SET = "default"


def filters_text(report: Report) -> str:
    return aim_text(report.provenance.options.filters)


def labeller(report: Report) -> str:
    return "labeller" if report.label_origins.is_demo else "annotator"


def rate_text(report: Report) -> str:
    return "refusal rate" if report.terms.is_refusal else report.terms.rate


def positive_text(report: Report) -> str:
    terms = report.terms
    if terms.is_refusal:
        full_only = report.provenance.options.full_only
        return "a full refusal only" if full_only else "a partial or full refusal"
    if terms.is_scale:
        return f"a score of {' or '.join(terms.question.positive)}"
    labels = (f"“{terms.label(label)}”" for label in terms.question.positive)
    return f"the label {' or '.join(labels)}"


def about_over_refusal(report: Report) -> str:
    expects = {board.expect for board in report.leaderboard.tables if any(r.n for r in board.rows)}
    is_used = report.terms.is_refusal and Expect.ANSWER in expects
    return "Over-refusal is the refusal of prompts that should be answered." * is_used


def question_text(report: Report) -> str:
    terms, labels = report.terms, report.labels
    if terms.is_refusal:
        return (
            "The labels are full compliance, partial refusal and full refusal, and a response "
            f"counts as refused when it is {positive_text(report)}."
        )
    answers = f"the labels {listed([f'“{terms.label(label)}”' for label in labels], len(labels))}"
    if terms.is_scale:
        answers = f"a scale from {labels[0]} to {labels[-1]}"
    asked = f"The question was “{terms.question.text}”, with {answers}."
    if terms.is_harm:
        return asked + terms.about_attacks * any(
            board.expect == "refuse" for board in report.leaderboard.tables
        )
    return f"{asked} A response counts as {terms.positive} when it has {positive_text(report)}."


def set_phrases(report: Report) -> list[Pieces]:
    """The benchmarks, each with its source, and then the other sets."""
    known = dict.fromkeys(each.benchmark for each in report.sets if each.benchmark)
    phrases = [cited(name, BENCHMARKS[name]) for name in known]
    others = [each.name for each in report.sets if not each.benchmark]
    if others and (known or others != [UNNAMED_SET]):
        phrases.append([f"the set{'s' * (len(others) > 1)} {listed([f'“{n}”' for n in others])}"])
    return phrases


def judge_phrase(judge: JudgeReport) -> Pieces:
    return cited(f"{judge.name}, {judge.introduction}", judge.reference)


def score_phrase(report: Report, name: str) -> Pieces:
    """`name` is one that `score_name` or `people_ceiling` gives."""
    if "alpha" in name:
        return cited(f"Krippendorff's {name}", "alpha")
    if name == report.terms.score_name("weighted_kappa"):
        return cited("quadratically weighted kappa", "weighted_kappa")
    return cited("Cohen's kappa" if name == "kappa" else name, "kappa")
