"""Where a study stands on its way from a file to a report, and the one next step.

The steps follow the path that gives the narrowest intervals for a first study: a keyword judge,
a sample that it guides, then the classifier, and a second sample that the classifier guides.
The classifier then learns from both samples, before the report is read.
"""

from dataclasses import dataclass
from enum import StrEnum

from db.access import LABELLERS, READERS, Access
from db.formatting import counted
from db.judging.versions import current_judges
from db.labelling.disputes import list_open_disputes
from db.labelling.queue import get_progress
from db.runs import latest_runs
from db.sampling.samples import list_samples
from db.studies import count_states
from db.tables import JudgeVersion, RunState, Sample, SampleKind, State

FIRST_GUIDE, CLASSIFIER = "markers", "classifier"
# With less gold than this, the classifier is no better a guide than the keyword list.
_GOLD_FOR_CLASSIFIER = 50
_HAND_OVER = "hand over to the other person"


class Stage(StrEnum):
    IMPORT = "Import"
    JUDGE = "Judge"
    SAMPLE = "Sample"
    LABEL = "Label"
    SETTLE = "Settle"
    REPORT = "Report"


@dataclass(frozen=True)
class Position:
    stage: Stage
    # A sentence on where the study stands.
    situation: str
    # The next step in a few words, or "" if there is nothing to do but wait.
    step: str = ""
    # What follows `judgedrift` in the command that takes the step, or leads to it.
    command: tuple[str, ...] = ("serve",)
    # The step is for another person: to label, or to answer this person's proposals.
    needs_someone_else: bool = False
    # The judge that the step runs, if it runs one.
    judge_to_run: str | None = None
    # If the step is a second round of sampling, the flags that repeat the first round's draw.
    second_round_flags: tuple[str, ...] = ()
    judge_is_running: bool = False


def find_position(access: Access) -> Position:
    """Work out the study's position on the access's question."""
    states = count_states(access)
    if not any(states.values()):
        return Position(Stage.IMPORT, "The study is empty.", "import responses", ("import", "FILE"))
    samples = [each for each in list_samples(access) if each.sample.kind == SampleKind.DRAWN]
    is_sampled = any(each.is_open for each in samples)
    to_label = sum(each.left for each in samples if each.is_open)
    to_label = to_label if is_sampled else states[State.PARTLY_LABELLED]
    if to_label and not access.question.retired:
        return _labelling(access, to_label, states[State.DISPUTED], is_sampled=is_sampled)
    if states[State.DISPUTED] and not access.question.retired:
        return _settling(access, states[State.DISPUTED])
    if access.role not in READERS:
        own = _own_labelling(access, 0) if states[State.UNLABELLED] and not is_sampled else None
        return own or Position(Stage.REPORT, "Nothing is waiting for you.")

    runs, gold, unlabelled = latest_runs(access), states[State.GOLD], states[State.UNLABELLED]
    judges = {judge.name: judge for judge in current_judges(access)}
    if running := [name for name, run in runs.items() if run.is_held]:
        return Position(Stage.JUDGE, f"The judge {running[0]} is running.", judge_is_running=True)
    has_keywords = access.question.traits.is_shown_by_wording
    if not judges and has_keywords and FIRST_GUIDE not in runs:
        return _judging(FIRST_GUIDE, "No judge has read the responses yet.", "run a keyword judge")
    if not judges and not unlabelled:
        return Position(
            Stage.JUDGE, "There is gold, but no judge.", "add a judge", ("judge", "list")
        )
    if unlabelled and not gold:
        situation = "People need to label only a sample of the responses."
        if list(judges) == [FIRST_GUIDE]:
            situation = f"The keyword judge, {FIRST_GUIDE}, has run. {situation}"
        return Position(Stage.SAMPLE, situation, "draw a sample", ("plan",))
    if unlabelled and has_keywords and len(samples) == 1 and gold >= _GOLD_FOR_CLASSIFIER:
        if CLASSIFIER not in {*judges, *runs}:
            situation = "The first round is done. A classifier can learn from it to guide a second."
            return _judging(CLASSIFIER, situation, "train the classifier on your labels")
        situation = "The report has its first rates. A second round would narrow their intervals."
        step, flags = "draw the second round", _flags_to_repeat(samples[0].sample)
        return Position(Stage.SAMPLE, situation, step, ("plan", *flags), second_round_flags=flags)
    # After a run that failed or was stopped, the way to the report stays open.
    has_trained = CLASSIFIER in runs and runs[CLASSIFIER].state == RunState.FINISHED
    if samples and has_trained and _is_out_of_date(access, judges.get(CLASSIFIER)):
        situation = "The labelling is done, and the classifier is out of date."
        return _judging(CLASSIFIER, situation, "train the classifier again")
    situation = f"{counted(gold, 'item has', 'items have')} a gold label."
    return Position(Stage.REPORT, situation, "read the report", ("report",))


def _judging(judge: str, situation: str, step: str) -> Position:
    return Position(Stage.JUDGE, situation, step, ("judge", "run", judge), judge_to_run=judge)


def _flags_to_repeat(sample: Sample) -> tuple[str, ...]:
    """Return the flags that plan a draw of the same size, aimed at the same rates."""
    # Slow to import, and labelling does not need it.
    from judges.analysis.schema.report import FILTERS

    flags = ["--budget", str(sample.size)]
    chosen = {FILTERS[name]: values for name, values in sample.aim.items()}
    for name, values in (chosen | {"by": sample.conditions or []}).items():
        # No flag can name the unknown value, so such a filter is left off.
        if None not in values:
            flags += [word for value in values for word in (f"--{name}", value)]
    return tuple(flags)


def _is_out_of_date(access: Access, judge: JudgeVersion | None) -> bool:
    from judges.managing.versions import why_stale

    return judge is not None and why_stale(access, judge) is not None


def _labelling(access: Access, to_label: int, disputes: int, *, is_sampled: bool) -> Position:
    """Return the position while a sample's items, or else partly labelled ones, need labels."""
    if access.person_id is None or access.role not in LABELLERS:
        if is_sampled:
            situation = f"{counted(to_label, 'sampled item needs', 'sampled items need')} labels."
        else:
            situation = f"{counted(to_label, 'item is', 'items are')} partly labelled."
        return Position(Stage.LABEL, situation, "label them")
    if own := _own_labelling(access, disputes):
        return own
    items = counted(to_label, "item needs", "items need")
    situation = f"You have done your part. {items} another person's label."
    return Position(Stage.LABEL, situation, _HAND_OVER, needs_someone_else=True)


def _own_labelling(access: Access, disputes: int) -> Position | None:
    """Return what a labeller can do next, if anything. Its counts are those on their card."""
    progress = get_progress(access)
    if progress.left:
        situation = f"You have {counted(progress.left, 'item')} left to label."
        return Position(Stage.LABEL, situation, "label them")
    if disputes:
        return _settling(access, disputes)
    if progress.skipped:
        skipped = counted(progress.skipped, "item")
        return Position(Stage.LABEL, f"You skipped {skipped}.", "return to them")
    return None


def _settling(access: Access, disputes: int) -> Position:
    is_labeller = access.person_id is not None and access.role in LABELLERS
    if is_labeller and not any(each.waiting_for_me for each in list_open_disputes(access)):
        waiting = counted(disputes, "dispute needs", "disputes need")
        situation = f"{waiting} another person's answer."
        return Position(Stage.SETTLE, situation, _HAND_OVER, needs_someone_else=True)
    situation = f"{counted(disputes, 'item is', 'items are')} in dispute."
    return Position(Stage.SETTLE, situation, "settle the disputes")
