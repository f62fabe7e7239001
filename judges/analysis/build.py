"""Work out a report."""

from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from itertools import compress, count
from typing import TypeVar

import numpy as np

from db.access import Access
from db.labels import Label
from db.reading.report_data import StudyData, load_study_data
from db.reading.report_text import Metadata
from db.tables import SampleKind
from judges.analysis.counts import count_items, fingerprint
from judges.analysis.front.build import with_front
from judges.analysis.leaderboard.build import build_leaderboard
from judges.analysis.origins import label_origins, set_facts
from judges.analysis.report.correction import corrected_rate
from judges.analysis.report.rates import CellGold, cell_rates
from judges.analysis.schema.front import NO_FRONT
from judges.analysis.schema.leaderboard import NO_CHOICES, NO_LEADERBOARD, Choices
from judges.analysis.schema.report import (
    Annotators,
    CorrectedRate,
    ModelFacts,
    NotCorrected,
    Options,
    Provenance,
    QuestionFacts,
    Rate,
    Report,
    SampleFacts,
)
from judges.analysis.scope import Scope
from judges.analysis.scores.agreement import agreement_among
from judges.analysis.scores.drift import find_slices, measure_drift, rank_models
from judges.analysis.scores.judges import judge_differences, judge_report
from judges.analysis.scores.languages import language_warnings
from judges.analysis.scores.record import Records
from judges.analysis.scores.with_refusal import cross_with_refusal
from judges.managing.versions import why_stale
from judges.metrics.estimate import Span
from judges.metrics.resampling import RESAMPLES
from judges.registry import get_kind

Result = TypeVar("Result")
_STEPS = 6


def open_scope(access: Access, options: Options, data: StudyData | None = None) -> Scope:
    """Pass `data` to filter again what has been loaded already."""
    data = data or load_study_data(access)
    learners = (v.judge for v in data.judges if get_kind(v.judge.kind).follows_study)
    stale = {judge.name: why_stale(access, judge) for judge in learners}
    return Scope(data, options, Metadata(access), stale)


def build_report(
    scope: Scope,
    choices: Choices = NO_CHOICES,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report:
    steps = count(1)

    def step(result: Result) -> Result:
        progress(next(steps), _STEPS)
        return result

    study, question = scope.data.study, scope.question
    positive = list(compress(question.labels, scope.coding.positive))
    slices, slices_left_out = find_slices(scope)
    drift_by_model, drift_by_slice = step(measure_drift(scope, slices))
    rates, corrections = step(_rates(scope))
    models = [scope.data.models[code] for code in np.unique(scope.items.model)]
    report = Report(
        format=1,
        question=question.name,
        provenance=Provenance(
            study=study.name,
            about=study.about,
            options=scope.options,
            question=QuestionFacts(question.text, question.kind, positive, list(question.wording)),
            refused=list(map(Label, positive)) if question.is_refusal else [],
            seed=scope.seed,
            resamples=RESAMPLES,
            fingerprint=fingerprint(scope),
            judgedrift=version("judgedrift"),
        ),
        language_warnings=language_warnings(scope),
        summary=[],
        front=NO_FRONT,
        counts=count_items(scope),
        labels=list(question.labels),
        models=[ModelFacts(model.name, model.provenance) for model in models],
        sets=set_facts(scope),
        display_names=scope.display_names,
        label_origins=label_origins(scope),
        samples=_samples(scope),
        weighted=scope.weights is not None,
        annotators=step(_annotators(scope)),
        judges=[judge_report(scope, verdicts) for verdicts in scope.judges],
        differences=step(judge_differences(scope)),
        drift_by_model=drift_by_model,
        slices=drift_by_slice,
        slices_left_out=slices_left_out,
        rankings=[
            row
            for verdicts in filter(scope.has_headline, scope.compared)
            for row in rank_models(scope, verdicts)
        ],
        rates=rates,
        corrected=[row for row in corrections if isinstance(row, CorrectedRate)],
        not_corrected=[row for row in corrections if isinstance(row, NotCorrected)],
        with_refusal=cross_with_refusal(scope),
        leaderboard=NO_LEADERBOARD,
        examples=[],
    )
    return step(with_choices(scope, step(report), choices))


def with_choices(scope: Scope, report: Report, choices: Choices) -> Report:
    """With its leaderboard and front worked out again."""
    records = Records(scope)
    leaderboard = build_leaderboard(scope, report, choices, records)
    return with_front(replace(report, leaderboard=leaderboard), records)


def _samples(scope: Scope) -> list[SampleFacts]:
    finished = scope.items.sample_id[scope.items.finished]
    return [
        SampleFacts(
            seed=sample.seed,
            size=sample.size,
            stands_for=sample.stands_for,
            labelled=int((finished == sample.id).sum()),
            guide=sample.guide,
            guide_version=sample.guide_version,
            is_open=sample.is_open,
        )
        for sample, roll in scope.data.samples
        if sample.kind == SampleKind.DRAWN and scope.items.places(roll.item_ids)[0].any()
    ]


def _annotators(scope: Scope) -> Annotators:
    study = scope.data.study
    people = agreement_among(study, scope.labels, scope.coding, scope.items, scope.weights)
    item_ids, labels = np.unique(scope.labels.independent().item_id, return_counts=True)
    unpaired = np.setdiff1d(scope.items.id[scope.sampling.skipped], item_ids[labels > 1])
    skipped, span = len(unpaired) if study.labels_per_item > 1 else 0, None
    if skipped and (agreed := people.percent_agreement.value) is not None:
        lacking, paired = (
            len(ids) if scope.weights is None else scope.weights[scope.items.places(ids)[1]].sum()
            for ids in (unpaired, item_ids[labels > 1])
        )
        share = float(lacking / (paired + lacking))
        span = Span(agreed * (1 - share), agreed * (1 - share) + share)
    return Annotators(**vars(people), skipped=skipped, if_settled=span)


def _rates(scope: Scope) -> tuple[list[Rate], list[CorrectedRate | NotCorrected]]:
    rates: list[Rate] = []
    corrections = []
    for cell, places in scope.cells():
        gold = CellGold(scope, cell, places)
        rates += cell_rates(gold)
        if gold.counted.any():
            corrections += [corrected_rate(gold, verdicts) for verdicts in scope.judges]
    return rates, corrections
