"""Many models, judges or people: the figures stay exact, and pages say what they leave out."""

import time
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import kendalltau

from db.importing.incoming import IncomingVerdict
from exports.document.abridging import FEW_ROWS, MOST_PANELS, MOST_ROWS, bounded
from exports.document.blocks import Chart, Column, Entry, Table, Text
from exports.document.sections import compose
from judgedrift.cli import common
from judges.metrics import agreement
from judges.metrics.evidence import Evidence
from judges.metrics.proportions import Clusters
from judges.metrics.ranking import compare_rankings
from judges.metrics.rate_gaps import draw_rates, every_gap, gap
from tests.exports.report.made import COMPLY, REFUSE, Maker, add, report_on


def blocks_of(document, title):
    return next(section.blocks for section in document.sections if section.title == title)


def table_of(document, section, title):
    return next(b for b in blocks_of(document, section) if getattr(b, "title", "") == title)


def test_many_gaps_at_once_are_those_of_each_pair_alone():
    rng, rates = np.random.default_rng(0), {}
    for model, size in enumerate(rng.choice([1, 2, 5, 40], 20)):
        values = 1.0 * (rng.random(size) < model / 20)
        rates[str(model)] = Evidence(Clusters(np.arange(size)), np.zeros(size, int), values, values)
    draws = list(draw_rates(rates, seed=0).values())
    assert every_gap(draws) == [gap(*pair) for pair in combinations(draws, 2)]
    assert every_gap(draws[:1]) == every_gap([]) == []


def test_tau_among_hundreds_of_models_with_many_ties():
    rng, count = np.random.default_rng(0), 150
    gold = rng.random((count, 10)) < 0.5
    said = gold ^ (rng.random(gold.shape) < 0.05)
    models, prompts = np.divmod(np.arange(gold.size), 10)
    names = list(map(str, range(count)))
    tau, swaps = compare_rankings(gold.ravel(), said.ravel(), models, Clusters(prompts), names)
    gold, said = gold.sum(1), said.sum(1)
    assert tau.value == pytest.approx(kendalltau(gold, said).statistic)
    swapped = np.argwhere((gold[:, None] > gold) & (said[:, None] < said)).tolist()
    assert [[int(swap.higher), int(swap.lower)] for swap in swaps] == swapped


def test_pairs_that_are_not_resampled_keep_their_figures(monkeypatch):
    rng = np.random.default_rng(0)
    items, people = np.nonzero(rng.random((60, 5)) < 0.7)
    labels, weights = rng.integers(0, 3, len(items)), rng.uniform(1, 5, 60)[items]
    arguments = (items, people, labels, items // 2, list("ABCDE"), weights)
    whole = agreement.measure_agreement(*arguments)
    monkeypatch.setattr(agreement, "MOST_RESAMPLED", 3)
    cheap = agreement.measure_agreement(*arguments)
    assert replace(cheap, pairs=[]) == replace(whole, pairs=[])
    by_size = (sorted(found.pairs, key=lambda pair: -pair.n) for found in (whole, cheap))
    for place, (full, pair) in enumerate(zip(*by_size, strict=True)):
        kappas = ("cohen_kappa", "weighted_kappa", "binary_kappa") * (place >= 3)
        assert pair == replace(full, **{k: getattr(full, k).without_interval() for k in kappas})


def test_a_page_of_many_models_keeps_the_one_that_the_judge_gets_wrong(study):
    make = Maker()
    for number in range(51):
        model, refused = f"model {number:02}", 12 if number == 25 else number % 25
        said = COMPLY if number == 25 else REFUSE
        add(
            study,
            make(refused, REFUSE, said, gold=True, model=model)
            + make(24 - refused, gold=True, model=model),
        )
    report = report_on(study)
    page, whole = compose(report), compose(report, whole=True)
    shown = {row[2] for row in table_of(page, "Drift", "Drift by model").rows}
    assert len(shown) == 20
    assert {"model 25", "model 24", "model 00"} <= shown
    assert "20 of 51 models" in blocks_of(page, "Drift")[0].words
    assert len(table_of(whole, "Drift", "Drift by model").rows) == 51
    assert blocks_of(page, "Summary") == blocks_of(whole, "Summary")
    assert len(report.leaderboard.tables[0].pairs) == 51 * 50 // 2


def test_a_page_of_many_judges_details_the_best_and_scores_them_all(study):
    items = Maker()(20, REFUSE, gold=True) + Maker()(20, gold=True, model="other")
    for at, item in enumerate(items):
        item.verdicts[:] = [
            IncomingVerdict(f"judge {number:02}", item.gold if at >= 12 - number else COMPLY)
            for number in range(13)
        ]
    add(study, items)
    report = report_on(study)
    page = compose(report)
    titles = [getattr(block, "title", "") for block in blocks_of(page, "Judges")]
    assert [title for title in titles if title.startswith("Confusion")] == [
        f"Confusion: judge {number:02}" for number in range(8, 13)
    ]
    assert "5 of 13 judges" in blocks_of(page, "Judges")[0].words
    assert len(table_of(page, "Judges", "Scores against gold").rows) == 13
    assert (
        len(table_of(compose(report, whole=True), "Judges", "Differences between judges").rows)
        == 78
    )


def test_long_tables_keep_their_bold_rows_and_say_what_is_left_out():
    rows = [[Entry(at, strong=at == MOST_ROWS)] for at in range(MOST_ROWS + 1)]
    chart = Chart("", [{}] * (MOST_PANELS - 1))
    table, _, second, note = bounded([Table("", [Column("")], rows), chart, chart])
    assert table.rows == [*rows[: FEW_ROWS - 1], rows[-1]]
    assert f"{FEW_ROWS} of {len(rows)} rows" in table.note
    assert len(second.panels) == 1
    assert isinstance(note, Text)
    assert f"{MOST_PANELS - 2} charts" in note.words


def test_piped_progress_is_plain_lines_and_only_for_long_work(monkeypatch, capsys):
    with common.progress_bar("Short") as progress:
        progress(1, 2)
    assert capsys.readouterr() == ("", "")
    lines = []
    monkeypatch.setattr(common, "QUIET_SECONDS", 0.01)
    monkeypatch.setattr(common, "warn", lines.append)
    with common.progress_bar("Long") as progress:
        progress(1000, 2000)
        for _ in range(1000):
            if any("done" in line for line in lines):
                break
            time.sleep(0.01)
    assert lines[-1].startswith("Long: 1,000 of 2,000 done, ")
