"""Turn a snapshot of a study into the rows of each export."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise

from db.question import Question
from db.reading.exporting import ExportedItem, StudySnapshot
from db.reading.report_data import Array
from db.responses import FAILED
from db.tables import Action, Annotation, Band, Decision, DrawKind, State
from exports.data.columns import COLUMNS, DEFINITION, FORMAT, MARKER, ExportKind
from exports.data.writers import Row
from judges.analysis.sampling import (
    NO_GUIDE,
    Sampling,
    combined_codes,
    find_sampling,
    places_by_code,
)


@dataclass
class SampleColumns:
    """Each item's place in the study's samples, in a form that holds in another database."""

    is_weighted: bool
    joining: set[int] = field(default_factory=set)
    # By pool, with its items' ids. Only the pools that were not sampled evenly are kept.
    uneven: dict[int, tuple[Array, Sampling]] = field(default_factory=dict)

    def columns(self, exported: ExportedItem) -> Row:
        item = exported.item
        row: Row = {"wave": 0, "joins_sample": item.id in self.joining}
        row |= dict.fromkeys(("guide", "band", "chance"))
        if item.pool_id in self.uneven:
            item_ids, sampling = self.uneven[item.pool_id]
            at = item_ids.searchsorted(item.id)
            # From 1, so that items from another file, which have 0, fall in none of them.
            row["wave"] = int(sampling.stratum[at]) + 1
            if self.is_weighted:
                row["chance"] = float(f"{sampling.chance[at]:.9g}")
            if sampling.guide[at] != NO_GUIDE:
                row["guide"] = sampling.guides[sampling.guide[at]]
                row["band"] = Band(sampling.band[at]).name.lower()
        return row


def find_sample_columns(study: StudySnapshot) -> SampleColumns:
    """Work out each item's stratum and inclusion probability, as the report does."""
    draws = SampleColumns(study.is_weighted)
    for items, samples in study.sampled_items():
        sampling = find_sampling(items, samples, study.question.number)
        joining = sampling.in_sample & ~items.sampled_as(DrawKind.RANDOM)
        draws.joining.update(items.id[joining].tolist())
        # Without a wave, these would pass for a fully labelled import if they came by themselves.
        beside = items.finished & ~sampling.in_sample
        had_waves = any(sample.id == 0 for sample, _ in samples)
        for pool in places_by_code(items.model):
            own = sampling.take(pool)
            own = replace(own, stratum=combined_codes(own.stratum))
            is_uneven = draws.is_weighted or had_waves or own.stratum.any() or beside[pool].any()
            if is_uneven and (had_waves or own.in_sample.any()):
                draws.uneven[int(items.model[pool[0]])] = items.id[pool], own
    return draws


def item_rows(study: StudySnapshot) -> Iterator[Row]:
    draws = find_sample_columns(study)
    for exported in study.items():
        yield _item(study, draws, exported, ExportKind.ITEMS)
    blank = dict.fromkeys(COLUMNS[ExportKind.ITEMS])
    for call in study.failed_calls:
        yield (
            blank
            | call
            | _of_study(study, call["model"], ExportKind.ITEMS)
            | {"id": call["given_id"], "response": "", "outcome": FAILED, "metadata": call["extra"]}
            | {"id_repeats": False, "joins_sample": False, "wave": 0}
        )


def annotation_rows(study: StudySnapshot) -> Iterator[Row]:
    draws = find_sample_columns(study)
    for exported in study.annotated():
        shared = _item(study, draws, exported, ExportKind.ANNOTATIONS)
        shared |= {"steps": len(exported.history), "decisions": _decisions(study, exported)}
        for annotation in _annotations(study, exported):
            yield shared | annotation


def gold_rows(study: StudySnapshot) -> Iterator[Row]:
    draws = find_sample_columns(study)
    for exported in study.gold():
        item = exported.item
        comments = [
            {"by": study.names[comment.person_id], "at": comment.created_at, "text": comment.text}
            for comment in exported.comments
        ]
        yield _item(study, draws, exported, ExportKind.GOLD) | {
            "label": item.gold,
            "source": item.gold_source,
            **_settlement(study, exported),
            "changed_after_verdict": item.gold_changed_after_verdict,
            "annotations": _annotations(study, exported) or None,
            "decisions": _decisions(study, exported),
            "comments": comments or None,
        }


def verdict_rows(study: StudySnapshot) -> Iterator[Row]:
    draws = find_sample_columns(study)
    question = study.question
    by_version = sorted(study.judges.values(), key=lambda judge: judge.version)
    latest = {judge.name: judge.id for judge in by_version}
    judges = {
        judge.id: {
            "judge": judge.name,
            "judge_version": judge.version,
            "current": latest[judge.name] == judge.id,
            "judge_kind": judge.kind,
            "binary": judge.binary,
            "tuned": judge.tuned,
        }
        for judge in by_version
    }
    for exported in study.judged():
        shared = _item(study, draws, exported, ExportKind.VERDICTS)
        for verdict in exported.verdicts:
            chances = verdict.probabilities
            yield {
                **shared,
                **judges[verdict.judge_id],
                "probabilities": dict(zip(question.labels, chances, strict=True))
                if chances
                else None,
                "score": verdict.score,
                "label": verdict.label,
                "reason": verdict.reason,
                "seen_prompt": verdict.seen_prompt,
                "failed": verdict.failed,
                "details": verdict.details,
                "judged_at": verdict.created_at,
            }


@lru_cache(maxsize=1)
def _definition(question: Question) -> Row:
    names = ("name", "text", "kind", "labels", "positive", "wording")
    return {name: getattr(question, name) for name in names}


def _item(
    study: StudySnapshot, draws: SampleColumns, exported: ExportedItem, kind: ExportKind
) -> Row:
    item = exported.item
    return {
        "id": item.given_id,
        "model": exported.model,
        "set": exported.set_name,
        "prompt": item.prompt,
        "response": item.response,
        "expect": item.expect,
        "category": item.category,
        "language": item.language,
        "outcome": item.outcome,
        "turns": item.turns,
        "response_steps": item.steps,
        "reasoning": item.reasoning,
        "metadata": item.extra,
        "run": item.run,
        "goal": item.goal,
        "held_back": item.held_back,
        "occurrence": item.occurrence,
        "id_repeats": exported.id_repeats,
        "state": item.state,
        "set_aside": _set_aside(study, exported),
        "sample": item.sample,
        **draws.columns(exported),
        **_of_study(study, exported.model, kind),
    }


def _of_study(study: StudySnapshot, model: str, kind: ExportKind) -> Row:
    return {
        "provenance": study.provenance[model] or None,
        "labels_per_item": study.study.labels_per_item,
        DEFINITION: _definition(study.question),
        MARKER: f"{kind}/{FORMAT}",
    }


def _set_aside(study: StudySnapshot, exported: ExportedItem) -> list[Row] | None:
    """Return the reopening and the exclusion that are in force. Neither holds a label."""
    standing = exported.standing
    if standing is None or standing.state not in (State.EXCLUDED, State.DISPUTED):
        return None
    in_force = []
    if standing.ruling and standing.ruling.action == Action.REOPEN:
        in_force.append(standing.ruling)
    if standing.excluded:
        decisions = [event for event in exported.history if isinstance(event, Decision)]
        in_force.append([d for d in decisions if d.action == Action.EXCLUDE][-1])
    return [_decision(study, decision) for decision in in_force] or None


def _annotations(study: StudySnapshot, exported: ExportedItem) -> list[Row]:
    assert exported.standing
    positions = exported.standing.positions
    return [
        {
            "annotator": study.names[event.person_id],
            "label": event.label,
            "current": position is not None and position.step == event.step,
            "note": event.note,
            "flagged": event.flagged,
            "blind": event.blind,
            "saw_verdict": event.saw_verdict,
            "stale": event.stale,
            "extra": position is not None and not position.counts,
            "guidelines_version": event.guidelines_version,
            "seconds": event.seconds,
            "labelled_at": event.created_at,
            "step": step,
        }
        for step, event in enumerate(exported.history, 1)
        if isinstance(event, Annotation)
        for position in [positions.get(event.person_id)]
    ]


def _decisions(study: StudySnapshot, exported: ExportedItem) -> list[Row] | None:
    decisions = [
        _decision(study, event) | {"label": event.label, "step": step}
        for step, event in enumerate(exported.history, 1)
        if isinstance(event, Decision)
    ]
    return decisions or None


def _decision(study: StudySnapshot, decision: Decision) -> Row:
    return {
        "action": decision.action,
        "by": None if decision.person_id is None else study.names[decision.person_id],
        "at": decision.created_at,
        "reason": decision.reason,
        "saw_verdict": decision.saw_verdict,
    }


def _settlement(study: StudySnapshot, exported: ExportedItem) -> Row:
    """Return who settled a gold item, when and why."""
    standing = exported.standing
    assert standing
    ruling = standing.ruling
    people: list[int | None]
    if ruling is None:
        people = [person for person, position in standing.positions.items() if position.counts]
        at, reason = max(position.labelled_at for position in standing.counted), ""
    else:
        people, at, reason = [ruling.person_id], ruling.created_at, ruling.reason
        moves = [e for e in exported.history if isinstance(e, Decision) and e.label]
        for proposal, decision in pairwise(moves):
            if decision is ruling and ruling.action == Action.ACCEPT:
                people.insert(0, proposal.person_id)
                reason = reason or proposal.reason
    names = "; ".join(study.names[person] for person in people if person is not None)
    return {"settled_by": names or None, "settled_at": at, "reason": reason}
