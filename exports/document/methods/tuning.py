"""How a judge was tuned, and how often the held-back half was looked at."""

from collections.abc import Iterator

from exports.formatting import counted, listed
from judges.analysis.schema.report import JudgeReport


def tuning_sentences(judge: JudgeReport) -> Iterator[str]:
    """Describe what `judge tune` did to the judge, and count the looks at the held-back half."""
    thresholds, rubrics = (
        [step for step in judge.tuning if judge.tuned and step.changed == what]
        for what in ("threshold", "rubric")
    )
    if rubrics:
        rewriters = listed(sorted({str(step.rewriter) for step in rubrics}))
        proposals = counted(sum(step.proposals for step in rubrics), "rubric")
        yield (
            f"We searched for its rubric with GEPA: {rewriters} proposed {proposals} from the "
            "judge's errors, the guidelines and any reasons that labellers gave, and we kept the "
            f"one with the highest kappa on {counted(rubrics[-1].n, 'response')} of the tuning "
            "half."
        )
    if thresholds:
        yield (
            "We searched for the threshold with the highest kappa on "
            f"{counted(thresholds[-1].n, 'response')} of the tuning half."
        )
    for steps in (rubrics, thresholds):
        if steps and all(step.superseded for step in steps):
            yield f"We later changed that {steps[0].changed} by hand."
    if judge.looks:
        yield looks_sentence(judge)


def looks_sentence(judge: JudgeReport) -> str:
    if not judge.tuned:
        return (
            f"{judge.name} is as it was before tuning, which we undid after scoring "
            f"{counted(judge.looks, 'tuned version')} on the held-back half."
        )
    if judge.looks == 1:
        return "One tuned version was scored on the held-back half."
    return (
        f"In all, {judge.looks:,} tuned versions were scored on the held-back half, which the "
        "intervals do not allow for."
    )
