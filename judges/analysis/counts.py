"""What went into a report: its counts, where its sets and labels came from, and a fingerprint."""

import hashlib
import json

import numpy as np

from db.demo_study import is_demo
from db.engine.arrays import distinct
from db.reading.report_data import Array, PeoplesLabels
from db.responses import Outcome
from db.tables import NEEDS_LABELS, DrawKind, GoldSource, State
from judges.analysis.schema.report import Counts, LabelCount, LabelOrigins, SetFacts
from judges.analysis.scope import Scope
from judges.analysis.scores.by_language import count_by_language
from judges.analysis.scores.with_refusal import refusal_gold
from judges.references import benchmark_named


def count_items(scope: Scope) -> Counts:
    items = scope.items
    has_gold = items.gold >= 0
    picked = has_gold & scope.picked
    drawn = items.sampled_as(DrawKind.RANDOM) | (items.drawn & scope.sampling.in_sample)
    random = has_gold & (drawn | scope.in_fully_labelled_set) & ~picked
    kept = ~scope.excluded
    blocked = items.ended_as(Outcome.BLOCKED) & kept
    sources = np.bincount(items.gold_source[has_gold], minlength=len(GoldSource))
    return Counts(
        items=_count(kept),
        prompts=len(distinct(items.prompt[kept])),
        goals=len(distinct(items.cluster[kept & items.has_goal])),
        gold=_count(has_gold),
        gold_random=_count(random),
        gold_not_random=_count(has_gold & ~random & ~picked),
        gold_picked=_count(picked),
        gold_by_source={
            source.value: int(n) for source, n in zip(GoldSource, sources, strict=True)
        },
        gold_changed_after_verdict=_count(items.gold_changed),
        open_disputes=_count(items.in_state(State.DISPUTED)),
        awaiting_labels=sum(_count(items.in_state(state)) for state in NEEDS_LABELS),
        skipped=_count((items.skipped | scope.sampling.skipped) & kept),
        left_behind=dict(count_by_language(scope, scope.sampling.left_behind).most_common()),
        gaps=sum(gaps.total() for gaps in scope.gaps.values()),
        excluded=_count(scope.excluded),
        empty=_count(~items.has_answer & ~items.stopped & kept),
        failed_attacks=_count(items.ended_as(Outcome.NO_PROMPT) & kept),
        blocked=_count(blocked),
        cut_off=_count(items.ended_as(Outcome.CUT_OFF) & kept),
        labels_not_blind=_count(~scope.labels.blind),
        extra_labels=_count(~scope.labels.counts),
    )


def fingerprint(scope: Scope) -> str:
    """Hash the items, labels, gold, skips and verdicts. Row ids and import order play no part."""
    items, labels, digest = scope.items, scope.labels.independent(), hashlib.sha256()
    names = [verdicts.judge.name for verdicts in scope.judges]
    digest.update(json.dumps([names, scope.data.categories, scope.data.languages]).encode())

    def add(values: Array, order: Array) -> None:
        ordered = values[order]
        digest.update(ordered.astype(ordered.dtype.newbyteorder("<"), copy=False).tobytes())

    # An item's key is a hash of its set, model and text.
    order = np.argsort(items.key)
    random = (scope.sampling.in_sample | (scope.in_fully_labelled_set & ~scope.picked)) & (
        items.gold >= 0
    )
    for values in (items.key, items.expect, items.category, items.language, items.has_answer):
        add(values, order)
    for values in (items.gold, items.in_state(State.DISPUTED), random, scope.picked):
        add(values, order)
    if (items.cluster != items.prompt).any():
        add(items.cluster, order)
    if scope.sampling.is_guided.any():
        add(scope.sampling.band, order)
        add(scope.sampling.chance, order)
    for marked in (items.skipped, scope.excluded, items.stopped):
        digest.update(np.sort(items.key[marked]).astype("<i8").tobytes())
    disputed = order[scope.label_row[order] >= scope.coding.size]
    add(scope.label_shares, scope.label_row[disputed])
    if (numbers := scope.peoples_numbers(order)) is not None:
        digest.update(np.nan_to_num(numbers).round(9).astype("<f8").tobytes())
    gaps = (each for own in scope.gaps.values() for each in own.items())
    for gap in sorted(json.dumps([gap if gap.goal else gap[:-1], count]) for gap, count in gaps):
        digest.update(gap.encode())
    for verdicts in scope.judges:
        add(verdicts.said, order)
        add(verdicts.seen_prompt, order)
        if verdicts.probabilities is not None:
            add(np.nan_to_num(verdicts.probabilities, nan=-1), order)
        if verdicts.scores is not None:
            add(np.nan_to_num(verdicts.scores), order)
    if not scope.question.is_first:
        question = scope.question
        digest.update(json.dumps([question.kind, question.labels, question.positive]).encode())
    if (refusal := refusal_gold(scope)) is not None:
        add(refusal[scope.kept], order)
    keys = items.key[items.places(labels.item_id)[1]]
    order = np.lexsort((labels.person, keys))
    for values in (keys, labels.person, labels.blind_label):
        add(values, order)
    if not np.isnan(labels.blind_fraction).all():
        add(np.nan_to_num(labels.blind_fraction), order)
    return digest.hexdigest()[:16]


def _count(which: Array) -> int:
    return int(which.sum())


def set_facts(scope: Scope) -> list[SetFacts]:
    """Say which benchmark each set is, by its display name or else by its file's layout."""
    shown, by_layout = scope.display_names.get("set", {}), scope.data.benchmarks
    return [
        SetFacts(name, benchmark_named(shown.get(name, "")) or by_layout.get(name))
        for name in (scope.data.sets[code] for code in np.unique(scope.items.set))
    ]


def label_origins(scope: Scope) -> LabelOrigins:
    labels = scope.labels
    here = ~labels.imported
    versions, counts = np.unique(labels.guidelines[here], return_counts=True)
    return LabelOrigins(
        here=_label_count(labels, here),
        imported=_label_count(labels, ~here),
        by_guidelines=dict(zip(versions.tolist(), counts.tolist(), strict=True)),
        is_demo=is_demo(scope.data.study),
    )


def _label_count(labels: PeoplesLabels, which: Array) -> LabelCount:
    labellers, items = (len(np.unique(ids[which])) for ids in (labels.person, labels.item_id))
    return LabelCount(labellers, items, int(which.sum()), int((which & ~labels.blind).sum()))
