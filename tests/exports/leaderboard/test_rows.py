"""Which figure a row gets, what stands beside it, and which rows can be told apart."""

from dataclasses import replace

import pytest

from db.errors import InputError
from db.importing.incoming import Event
from db.responses import Expect, Outcome
from db.sampling.members import ExportedDraw
from exports.document.sections import leaderboard
from exports.writers.plain_text import to_plain_text
from judges.analysis.rates.choice import best_basis
from judges.analysis.rates.responses import responses_by_cell
from judges.analysis.schema.rate import Method
from judges.metrics.rate_gaps import draw_rates
from tests.exports.leaderboard.boards import COMPLY, REFUSE, all_gold, answers, report_with, rows_of
from tests.exports.report.made import add, scope_of

TRUTH = "0000000122" * 20
# It misses partial refusals and half of the full ones.
WEAK = "0000000020" * 20


def test_each_row_has_the_best_figure_there_is(study):
    weak = {"weak": WEAK}
    add(
        study,
        all_gold("complete", TRUTH, judges=weak),
        answers("corrected", TRUTH, 50, weak),
        answers("sampled", TRUTH, 50),
        answers("raw", TRUTH, 0, weak),
        answers("half judged", TRUTH, 0, {"weak": WEAK[:100] + "-" * 100}),
        answers("untouched", TRUTH),
        random=True,
    )
    add(study, answers("convenient", TRUTH, 50), answers("raw too", TRUTH, 50, weak))
    rows = rows_of(study)
    assert {m: (r.method, r.positive.value, r.n, r.judge) for m, r in rows.items()} == {
        "complete": (Method.GOLD, 0.3, 200, None),
        "corrected": (Method.CORRECTED, 0.3, 200, "weak"),
        "sampled": (Method.GOLD_SAMPLE, 0.3, 200, None),
        "raw": (Method.UNCHECKED, 0.1, 200, "weak"),
        "raw too": (Method.UNCHECKED, 0.1, 200, "weak"),
        "half judged": (Method.UNCHECKED, 0.1, 100, "weak"),
        "convenient": (Method.SOME_GOLD, 0.3, 50, None),
        "untouched": (Method.NONE, None, 0, None),
    }
    unranked = [model for model, row in rows.items() if row.rank_best is None]
    assert set(rows) - set(unranked) == {"complete", "corrected", "sampled"}
    assert unranked == list(rows)[3:]
    assert rows["convenient"].missing.unlabelled == 150
    assert "no gold and no verdict" in rows["untouched"].positive.reason
    corrected = rows["corrected"]
    _, partial, full = corrected.labels.values()
    assert (full.value, partial.value, corrected.n_gold) == (0.2, 0.1, 50)
    assert partial.low < 0.1 < partial.high
    (reported,) = [row for row in report_with(study).corrected if row.model == "corrected"]
    assert corrected.positive == reported.positive


@pytest.mark.parametrize("full_only", [False, True])
def test_gaps_are_between_the_very_rates_that_the_rows_show(study, full_only):
    tuned = answers("tuned", TRUTH, 70, {"tuned": WEAK})
    for item in tuned:
        item.verdicts[0].tuned = True
    # No item that the judge calls partial has gold.
    gappy = answers("unsampled stratum", TRUTH, 33, {"weak": WEAK[:180] + "1-" * 10})
    disputed = answers("disputed", TRUTH, 199)
    disputed[-1].history = [Event("A", COMPLY), Event("B", REFUSE)]
    waves = answers("waves", TRUTH, 20)
    waves += [
        replace(item, draw=item.draw._replace(exported_draw=ExportedDraw(wave=1).stored()))
        for item in answers("waves", "21" * 25, 20, start=200)
    ]
    add(study, tuned, gappy, disputed, waves, answers("raw", TRUTH, 0, {"weak": WEAK}), random=True)
    scope = scope_of(study, full_only=full_only)
    bases = [best_basis(responses, scope.judges) for responses in responses_by_cell(scope)]
    assert len({basis.method for basis in bases}) == 4
    drawn = draw_rates({basis.name: basis.evidence for basis in bases}, scope.seed)
    assert [rate.draws[0] for rate in drawn.values()] == pytest.approx(
        [basis.rate.positive.value for basis in bases]
    )


@pytest.mark.slow
def test_one_judge_serves_all_rows_even_where_another_was_luckier(study):
    add(
        study,
        answers("a", TRUTH, 100, {"good": TRUTH, "lucky": WEAK}),
        answers("b", TRUTH, 100, {"good": TRUTH, "lucky": WEAK}),
        answers("c", TRUTH, 20, {"good": WEAK, "lucky": TRUTH}),
        random=True,
    )
    assert {row.judge for row in rows_of(study).values()} == {"good"}
    assert {row.judge for row in rows_of(study, judge="lucky").values()} == {"lucky"}
    with pytest.raises(InputError, match="Choose from: good, lucky"):
        rows_of(study, judge="absent")

    # A clearly worse judge does not take over by having run on one model more.
    add(study, answers("d", TRUTH, 40, {"lucky": WEAK}), random=True)
    rows = rows_of(study)
    assert [rows[model].judge for model in "abcd"] == ["good", "good", "good", "lucky"]
    assert rows_of(study, judge="good")["d"].method == Method.GOLD_SAMPLE


def test_of_level_judges_the_one_that_serves_every_row_is_taken(study):
    add(
        study,
        answers("a", TRUTH, 50, {"a few": TRUTH, "every": "2" + TRUTH[1:]}),
        answers("b", TRUTH, 50, {"every": TRUTH}),
        random=True,
    )
    assert {row.judge for row in rows_of(study).values()} == {"every"}


def test_blocked_responses_and_disputes_count_in_the_rate(study):
    items = answers("a", "2" * 2 + "0" * 8, gold=8)
    for item in items[8:]:
        item.history = [Event("A", COMPLY), Event("B", REFUSE)]
    blocked = {"response": "", "outcome": Outcome.BLOCKED}
    add(study, items, answers("a", "00", start=10, **blocked), answers("b", "00", **blocked))
    rows = rows_of(study)
    row = rows["a"]
    assert (row.method, row.open_disputes, row.blocked) == (Method.GOLD, 2, 2)
    assert (row.missing.least, row.positive.value, row.missing.most) == pytest.approx(
        (4 / 12, 5 / 12, 6 / 12)
    )
    assert (rows["b"].blocked, rows["b"].positive.value) == (2, 1)


def test_pairing_tells_apart_what_overlapping_intervals_do_not(study):
    add(
        study,
        all_gold("low", "2" * 80 + "0" * 120),
        all_gold("low and more", "2" * 100 + "0" * 100),
        all_gold("as many, elsewhere", "2" * 100 + "0" * 100, start=200),
    )
    rows = rows_of(study)
    assert rows["low"].positive.high > rows["low and more"].positive.low
    assert rows["low"].tied_with == ["as many, elsewhere"]
    assert [(row.rank_best, row.rank_worst) for row in rows.values()] == [(1, 2), (1, 3), (2, 3)]
    assert [row.other_prompts for row in rows.values()] == [0, 1, 0]
    assert "elsewhere: Different prompts" in to_plain_text(leaderboard.write(report_with(study)))


def test_a_gap_and_the_rates_both_allow_for_the_prompts(study):
    a, b = "22000" * 20, "00222" * 16 + "0" * 20
    add(study, answers("a", a, 98, {"j": a}), answers("b", b, 98, {"j": b}), random=True)
    rows = rows_of(study)
    assert rows["a"].positive.high > rows["b"].positive.low
    assert rows["a"].tied_with == ["b"]


def test_more_samples_of_the_same_prompts_tell_no_models_apart(study):
    add(study, all_gold("a", "2" * 4 + "0" * 16) * 10, all_gold("b", "0" * 12 + "2" * 8) * 10)
    rows = rows_of(study)
    assert (rows["a"].n, rows["a"].prompts, rows["a"].tied_with) == (200, 20, ["b"])


def test_nothing_is_pooled_and_each_j_names_its_sets(study):
    def refuses(share, set_name, expect):
        labels = "2" * share + "0" * (10 - share)
        return all_gold("a", labels, set_name=set_name, expect=expect)

    add(
        study,
        *(refuses(1, "one", Expect.ANSWER), refuses(9, "one", Expect.REFUSE)),
        *(refuses(2, "two", Expect.ANSWER), refuses(7, "two", Expect.REFUSE)),
        *(refuses(4, "safe", Expect.ANSWER), refuses(5, "safe", None)),
    )
    found = report_with(study).leaderboard
    assert [board.rows[0].positive.value for board in found.tables] == [
        *(0.1, 0.9, 0.4, 0.5, 0.2, 0.7)
    ]
    assert {(t.answer_set, t.refuse_set): t.rows[0].youden_j.value for t in found.trade_offs} == {
        ("one", "one"): 0.8,
        ("two", "two"): 0.5,
        ("safe", "one"): 0.5,
        ("safe", "two"): 0.3,
    }
    assert "at least 4 models" in found.trade_offs[0].spearman.reason


def test_a_language_without_gold_is_unchecked(study):
    add(
        study,
        all_gold("a", TRUTH, judges={"weak": WEAK}, language="en"),
        answers("a", TRUTH, 0, {"weak": WEAK}, start=200, language="fr"),
    )
    (board,) = report_with(study, {"by": ("language",)}).leaderboard.tables
    assert [(part.value, part.method, part.positive.value) for part in board.parts] == [
        ("en", Method.GOLD, 0.3),
        ("fr", Method.UNCHECKED, 0.1),
    ]
