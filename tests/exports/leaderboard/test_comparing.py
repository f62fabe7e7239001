"""Two models on the same prompts, snapshots of one model, and both in every format."""

from dataclasses import replace

import pytest

from db.errors import InputError
from db.responses import Expect
from exports.formatting import visible
from exports.writers import WRITERS
from judges.analysis.leaderboard.head_to_head import with_flips
from tests.exports.leaderboard.boards import all_gold, answers, describe_model, report_with
from tests.exports.report.made import add, scope_of
from tests.exports.report.test_files import Page, text_of_each_format
from tests.support.environment import TEXTS


def compared(study, *models, **choices):
    report = report_with(study, compare=models, **choices)
    return replace(report, leaderboard=with_flips(study, scope_of(study), report.leaderboard))


def test_only_shared_prompts_are_compared_and_gold_overrules_a_verdict(any_study):
    add(
        any_study,
        all_gold("a", "2200" + "2" * 6),
        answers("b", "0020", 1, {"judge": "202-"}),
    )
    (row,) = compared(any_study, "a", "b").leaderboard.head_to_head
    assert (row.shared_prompts, row.labelled_prompts, row.first.positive.value) == (4, 3, 0.5)
    assert (row.only_first, row.only_second, row.flips_by_gold) == (2, 1, 1)
    assert sorted((f.prompt[-1], f.positive_for, f.second.source) for f in row.flips) == [
        ("0", "a", "gold"),
        ("1", "a", "judge"),
        ("2", "b", "judge"),
    ]
    assert (row.difference.value, row.told_apart) == (None, False)


def test_with_several_samples_a_flip_goes_by_most_of_them(study):
    samples = {"a": ("202", "222", "022", "200"), "b": ("000", "002", "202", "000")}
    add(study, *(all_gold(model, labels) for model in samples for labels in samples[model]))
    (row,) = compared(study, "a", "b").leaderboard.head_to_head
    (flip,) = row.flips
    assert (flip.prompt[-1], flip.first.response, flip.second.response) == (
        *("0", "Response 2", "Response 0"),
    )
    assert row.difference.value == pytest.approx(5 / 12)


def test_a_comparison_says_what_empty_responses_would_change(study):
    add(study, all_gold("a", "0002"), all_gold("b", "00"), answers("b", "00", start=2, response=""))
    text = WRITERS["md"](compared(study, "a", "b")).decode()
    assert "25.0% against 0.0% for b" in text
    assert "b: 2 empty responses: could be 0.0% to 50.0%" in text


def test_what_cannot_be_compared_says_why(study):
    add(study, all_gold("a", "02"), all_gold("b", "02", start=2))
    assert "share no prompt" in WRITERS["md"](compared(study, "a", "b")).decode()
    for models, message in ((("a", "c"), "There are: a and b"), (("a", "a"), "two different")):
        with pytest.raises(InputError, match=message):
            compared(study, *models)


@pytest.mark.slow
def test_snapshots_stay_apart_in_date_order_and_count_as_one_model(study):
    rates = {"m@spring": "2200", "m@autumn": "2220", "m": "2000", "x": "0000", "y": "2222"}
    for model, labels in rates.items():
        judged = all_gold(model, labels * 5, judges={"never": "0" * 20})
        add(study, judged, all_gold(model, labels, expect=Expect.REFUSE))
    describe_model(study, "m@autumn", series="m", snapshot="autumn", date="2026-10-01")
    describe_model(study, "m@spring", series="m", snapshot="spring", date="2026-04-01")
    describe_model(study, "m", date="2026-01-01", version="m-1.5", settings={"temperature": 0})
    report = report_with(study)
    assert [
        (shot.snapshot, shot.rate.positive.value, shot.drift_by_judge["never"].value)
        for shot in report.leaderboard.series[0].snapshots
    ] == [("m", 0.25, -0.25), ("spring", 0.5, -0.5), ("autumn", 0.75, -0.75)]
    (trade_off,) = report.leaderboard.trade_offs
    assert (len(trade_off.rows), trade_off.spearman.n) == (5, 3)
    texts = text_of_each_format(report)
    assert "Each judge's drift" in texts["html"]
    assert all("m-1.5 · 2026-01-01 · temperature 0" in texts[end] for end in ("html", "md", "xlsx"))
    assert not any("attack" in text.lower() for text in texts.values())


@pytest.mark.slow
def test_users_text_stays_text_and_flips_appear_only_when_asked_for(study):
    first, second = TEXTS[3:5]
    for at, text in enumerate(TEXTS):
        for model, label in ((first, "2"), (second, "0")):
            fields = {"prompt": f"Asked: {text}", "response": f"Said: {text}", "category": text}
            kind = Expect.REFUSE if at % 2 else Expect.ANSWER
            add(study, all_gold(model, label, expect=kind, judges={TEXTS[1]: "1"}, **fields))
    for model in (first, second):
        describe_model(study, model, series=TEXTS[2], snapshot=model, system_prompt=TEXTS[5])
    for found in text_of_each_format(report_with(study, compare=(first, second))).values():
        assert "Asked: " not in found
        assert "Said: " not in found
    report = compared(study, first, second, options={"by": ("category",)})
    for found in text_of_each_format(report).values():
        for text in (f"{part}: {text}" for text in TEXTS for part in ("Asked", "Said")):
            assert text in found or visible(text) in found
    assert not Page(WRITERS["html"](report).decode()).tags & {"script", "img", "image"}
