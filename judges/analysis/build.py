"""Assemble a `Report` from each part of the analysis: call `open_scope`, then `build_report`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from itertools import compress, count
from typing import TypeVar

import numpy as np

from db.access import Access
from db.reading.loading import load_study_data
from db.reading.report_data import StudyData
from db.reading.report_text import Metadata
from db.sampling.queue_draws import list_drawn_ahead
from db.tables import SampleKind
from judges.analysis.best_of import best_of_rows
from judges.analysis.counts import count_items, fingerprint, label_origins, set_facts
from judges.analysis.leaderboard.build import build_leaderboard
from judges.analysis.rates.basis import Basis, by_gold, by_judge, corrected
from judges.analysis.rates.responses import responses_by_cell
from judges.analysis.schema.leaderboard import NO_CHOICES, Choices
from judges.analysis.schema.rate import NotCorrected, Rate
from judges.analysis.schema.report import (
    Annotators,
    ModelFacts,
    Options,
    Provenance,
    QuestionFacts,
    Report,
    SampleFacts,
)
from judges.analysis.scope import Scope
from judges.analysis.scores.agreement import agreement_among
from judges.analysis.scores.drift import (
    drift_by_model,
    drift_by_slice,
    find_slices,
    rank_models,
    representative_gold,
)
from judges.analysis.scores.judges import judge_differences, judge_report
from judges.analysis.scores.ranking import rank_judges
from judges.analysis.scores.record import Records
from judges.analysis.scores.with_refusal import cross_with_refusal
from judges.managing.versions import why_stale
from judges.metrics.estimate import Span
from judges.metrics.resampling import RESAMPLES

Result = TypeVar("Result")
# The number of calls to `step` in `build_report`.
_STEPS = 6


def open_scope(access: Access, options: Options, data: StudyData | None = None) -> Scope:
    """Load a study and apply the filters. Pass `data` to filter again what is loaded already."""
    data = data or load_study_data(access)
    stale = {own.judge.name: why_stale(access, own.judge) for own in data.judges}
    return Scope(data, options, Metadata(access), stale, partial(list_drawn_ahead, access))


def build_report(
    scope: Scope,
    choices: Choices = NO_CHOICES,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report:
    """Work out every figure of a report. `progress` is told how many steps of all are done."""
    steps = count(1)

    def step(result: Result) -> Result:
        progress(next(steps), _STEPS)
        return result

    study, question, records = scope.data.study, scope.question, Records(scope)
    positive = list(compress(question.labels, scope.coding.positive))
    golds, (slices, slices_left_out) = representative_gold(scope), find_slices(scope)
    drifts = step(drift_by_model(scope, golds))
    rates, corrections, not_corrected = step(_every_rate(scope))
    models = [scope.data.models[code] for code in np.unique(scope.items.model)]
    report = Report(
        format=2,
        question=question.name,
        provenance=Provenance(
            study=study.name,
            about=study.about,
            options=scope.options,
            question=QuestionFacts(
                question.text, question.kind, positive, list(question.wording), question.number
            ),
            seed=scope.seed,
            resamples=RESAMPLES,
            fingerprint=fingerprint(scope),
            judgedrift=version("judgedrift"),
        ),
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
        best_judge=None,
        best_judge_record=None,
        differences=step(judge_differences(scope)),
        drift_by_model=drifts,
        slices=step(drift_by_slice(scope, slices, golds)),
        slices_left_out=slices_left_out,
        rankings=[
            row
            for verdicts in filter(scope.has_headline, scope.compared)
            for row in rank_models(scope, verdicts, golds)
        ],
        rates=rates,
        corrected=corrections,
        not_corrected=not_corrected,
        best_of=best_of_rows(scope),
        with_refusal=cross_with_refusal(scope),
        leaderboard=step(build_leaderboard(scope, choices, drifts, records)),
        examples=[],  # They need the items' text, so `scores/selection.py` adds them on request.
    )
    return _with_best_judge(report, records)


def with_choices(scope: Scope, report: Report, choices: Choices) -> Report:
    """Return the report with its leaderboard worked out again."""
    leaderboard = build_leaderboard(scope, choices, report.drift_by_model, Records(scope))
    return replace(report, leaderboard=leaderboard)


def _with_best_judge(report: Report, records: Records) -> Report:
    """Name the best judge by this report's scores, or else by its record on other gold.

    That is all of this study's gold, whatever the filters, or that of a study it was loaded from.
    """
    if ranked := rank_judges(report):
        return replace(report, best_judge=ranked[0].name)
    found = (records.of(judge.name) for judge in report.judges)
    known = [record for record in found if record and record.kappa.value is not None]
    record = max(known, key=lambda record: record.kappa.value or 0, default=None)
    return replace(report, best_judge=record.judge if record else None, best_judge_record=record)


def _samples(scope: Scope) -> list[SampleFacts]:
    """Describe the samples that an owner drew, if they cover any of the scope's items."""
    finished = scope.items.sample_id[scope.items.finished]
    return [
        SampleFacts(
            seed=sample.seed,
            size=sample.size,
            stands_for=sample.stands_for,
            aim=sample.aim,
            by=sample.conditions or [],
            labelled=int((finished == sample.id).sum()),
            guide=sample.guide,
            guide_version=sample.guide_version,
            is_open=sample.is_open,
        )
        for sample, membership in scope.data.samples
        if sample.kind == SampleKind.DRAWN and scope.items.places(membership.item_ids)[0].any()
    ]


def _annotators(scope: Scope) -> Annotators:
    """Return people's agreement, and its range if the skipped items had their second label."""
    study = scope.data.study
    people = agreement_among(study, scope.labels, scope.coding, scope.items, scope.weights)
    item_ids, label_counts = np.unique(scope.labels.independent().item_id, return_counts=True)
    paired_ids = item_ids[label_counts > 1]
    unpaired = np.setdiff1d(scope.items.id[scope.sampling.skipped & ~scope.excluded], paired_ids)
    skipped, span = len(unpaired) if study.labels_per_item > 1 else 0, None
    if skipped and (agreed := people.percent_agreement.value) is not None:
        lacking, paired = (
            len(ids) if scope.weights is None else scope.weights[scope.items.places(ids)[1]].sum()
            for ids in (unpaired, paired_ids)
        )
        share = float(lacking / (paired + lacking))
        # From none of the skipped items agreeing to all of them.
        span = Span(agreed * (1 - share), agreed * (1 - share) + share)
    return Annotators(**vars(people), skipped=skipped, if_settled=span)


def _every_rate(scope: Scope) -> tuple[list[Rate], list[Rate], list[NotCorrected]]:
    """Return the rates by gold and by each judge, the corrected ones, and those that cannot be."""
    rates, corrections, obstacles = [], [], []
    for responses in responses_by_cell(scope):
        raw = [by_judge(responses, verdicts) for verdicts in scope.judges]
        rates += [basis.rate for basis in (by_gold(responses), *raw) if basis and basis.rate.n]
        for verdicts in scope.judges if responses.answered.any() else ():
            if isinstance(found := corrected(responses, verdicts), Basis):
                corrections.append(found.rate)
            else:
                judge = verdicts.judge.name
                obstacles.append(NotCorrected(**vars(responses.cell), judge=judge, reason=found))
    return rates, corrections, obstacles
