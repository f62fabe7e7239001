"""Drawing a sample, and what the queue then serves."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from db.errors import InputError, NotAllowedError, StaleError
from db.importing import import_items
from db.importing.removal import remove_import
from db.labelling.queue import get_progress, next_items, no_longer_wanted
from db.responses import Expect
from db.sampling.samples import close_samples, list_samples, store_sample
from db.studies import set_queue_cap
from db.tables import Band, Item, Role
from judges.analysis.samples.draw import Design
from judges.analysis.schema.rate import Obstacle
from judges.metrics.allocation import draw_in_order
from tests.exports.report.made import COMPLY, REFUSE, add, report_on, scope_of
from tests.exports.samples.guided import MODELS, draw, fill, label_truly, make, responses, sure_of
from tests.support.studies import join, label_queue, rows


def by_band(study):
    scope = scope_of(study)
    return Counter(map(Band, scope.sampling.band[scope.sampling.in_sample]))


def test_the_queue_serves_the_sample_to_both_people_and_stops(any_study):
    ada, ben = fill(any_study, "ab", labels_per_item=2)
    add(any_study, responses("a", expect=Expect.REFUSE))
    set_queue_cap(any_study, 3)
    drawn = draw(any_study, 12, models=("a",), expects=(Expect.ANSWER,))
    assert (drawn.by_model, drawn.to_serve, drawn.sample.stands_for) == ({"a": 12}, 12, 200)
    assert get_progress(ada).left == 12
    first, second = ([card.key for card in label_truly(person)] for person in (ada, ben))
    assert (len(first), second) == (12, first)
    assert {item.expect for item in rows(any_study, Item, Item.key.in_(first))} == {Expect.ANSWER}
    (sample,) = list_samples(any_study)
    assert (sample.labelled, sample.left, get_progress(ada).left) == (12, 0, 0)

    assert len(close_samples(any_study)) == 1
    assert close_samples(any_study) == []
    assert len(label_truly(ada)) == 3  # The sample has used up the first model's cap.


def test_an_open_card_drops_what_the_sample_does_not_hold(study):
    ada, _ = fill(study)
    ahead = [card.key for card in next_items(ada, 8)]
    draw(study, 20)
    assert no_longer_wanted(ada, ahead) == ahead
    in_sample = [card.key for card in next_items(ada, 8)]
    assert no_longer_wanted(ada, in_sample) == []
    close_samples(study)
    assert no_longer_wanted(ada, in_sample) == in_sample


def test_every_band_of_every_model_keeps_some_and_doubtful_ones_get_more(study):
    fill(study)
    with pytest.raises(InputError, match="at least 16"):
        draw(study, 15)
    draw(study, 320)
    scope = scope_of(study)
    drawn = scope.sampling.in_sample
    assert len(set(zip(scope.items.model[drawn], scope.sampling.band[drawn], strict=True))) == 16
    bands = by_band(study)
    assert bands.total() == 320
    assert bands[Band.PROBABLY_ANSWERED] / 56 > 1.5 * bands[Band.SURELY_ANSWERED] / 576


def test_any_first_part_of_the_order_has_each_stratum_in_proportion():
    strata, counts = np.repeat([0, 1, 2], [900, 60, 40]), np.array([30, 20, 10])
    seen = np.zeros(1000)
    for seed in range(300):
        order = draw_in_order(strata, np.arange(1000), counts, seed)
        assert len(set(order)) == 60
        assert np.abs(np.bincount(strata[order[:30]]) - counts / 2).max() <= 2
        seen[order[:30]] += 1
    assert [seen[strata == s].mean() / 300 for s in range(3)] == pytest.approx(
        [1 / 60, 1 / 6, 1 / 8], rel=0.03
    )
    assert seen[strata == 2].min() > 15


def test_the_seed_decides_the_draw(study):
    fill(study)
    design = Design(scope_of(study), None)
    first, again, other = (design.draw(40, seed)[1].members.tolist() for seed in (7, 7, 8))
    assert first == again != other


@pytest.mark.slow
def test_a_second_draw_adds_to_the_first_and_to_the_queues_gold(study):
    ada, _ = fill(study)
    label_truly(ada, 20)
    draw(study, 40)
    label_truly(ada, 10)
    assert draw(study, 30).to_serve == 60
    assert len(label_truly(ada)) == 60
    assert sum(row.n_gold for row in report_on(study).corrected) == 90


@pytest.mark.slow
def test_a_budget_beyond_what_is_left_takes_it_all(study):
    ada, _ = fill(study, "a")
    assert draw(study, 500).sample.size == 200
    with pytest.raises(InputError, match="in a sample already"):
        draw(study, 1)
    label_truly(ada)
    report = report_on(study)
    assert (report.weighted, report.leaderboard.tables[0].rows[0].positive.value) == (False, 0.22)


@pytest.mark.slow
def test_closing_halfway_keeps_the_labels_as_a_sample_and_frees_the_rest(study):
    ada, _ = fill(study)
    draw(study, 160)
    label_truly(ada, 80)
    before = report_on(study)
    close_samples(study)
    after = report_on(study)
    assert (after.corrected, after.judges) == (before.corrected, before.judges)
    assert draw(study, 1000).sample.size == 720


@pytest.mark.slow
def test_items_imported_later_are_outside_until_a_draw_covers_them(study):
    ada, _ = fill(study, "a")
    draw(study, 40)
    label_truly(ada)
    before = report_on(study).corrected
    more = make(200, REFUSE, COMPLY, judge=sure_of(0.01), model="a", expect=Expect.ANSWER)
    later = import_items(study, more).import_id
    assert report_on(study).not_corrected[0].reason == Obstacle.SAMPLE_OF_A_PART
    assert label_truly(ada) == []
    remove_import(study, later)
    assert report_on(study).corrected == before

    import_items(study, more)
    draw(study, 20)
    label_truly(ada)
    assert report_on(study).corrected[0].positive.value == pytest.approx(0.61, abs=0.04)


@pytest.mark.slow
def test_a_guide_that_proved_poor_is_not_trusted_again(study):
    add(study, *(responses(model, missed=60) for model in MODELS))
    ada, _ = fill(study, ())
    draw(study, 80)
    first = by_band(study)
    label_truly(ada)
    draw(study, 80)
    assert (by_band(study) - first)[Band.SURELY_ANSWERED] > first[Band.SURELY_ANSWERED] + 10


def test_labels_that_the_guide_learnt_from_speak_for_no_other_item(study):
    learnt = make(40, REFUSE, gold=True, judge=sure_of(0.99) | {"seen_prompt": True})
    add(study, learnt, make(160, COMPLY, REFUSE, judge=sure_of(0.99)), random=True)
    ada, _ = fill(study, ())
    draw(study, 10)
    label_truly(ada)
    assert report_on(study).corrected[0].positive.value == 0.2


def test_a_draw_is_refused_for_its_cause(study):
    fill(study)
    add(study, make(10, said="not run", model="new"))
    with pytest.raises(InputError, match=r"not judged.*of new"):
        draw(study, 50)
    with pytest.raises(InputError, match="Choose from: judge"):
        draw(study, 50, "nobody")
    with pytest.raises(InputError, match=r"No item.*model 'z'"):
        draw(study, 50, models=("z",))
    with pytest.raises(NotAllowedError):
        draw(replace(study, role=Role.VIEWER), 50, None)
    assert list_samples(study) == []


@pytest.mark.parametrize("meanwhile", ["a draw", "the queue"])
def test_a_draw_that_was_overtaken_stores_nothing(study, meanwhile):
    fill(study, "a")
    sample, membership = Design(scope_of(study), None).draw(200, 0)
    if meanwhile == "a draw":
        draw(study, 5, None)
    else:
        next_items(join(study, "Cy")[0], 1)
    with pytest.raises(StaleError):
        store_sample(study, sample, membership, newest_seen=0)
    assert len(list_samples(study)) == 1


@pytest.mark.slow
def test_the_commands_draw_list_and_close(study, cli):
    fill(study)
    assert "no sample yet" in cli("sample", "list").stdout
    drawn = cli("sample", "draw", "--budget", 40, "--guide", "judge", "--model", "a", "--seed", 3)
    assert "40 of 200 items, guided by judge v1" in drawn.stdout
    assert cli("sample", "list").stdout.split()[-10:] == [
        "open",
        "model",
        "a",
        "judge",
        "v1",
        "3",
        "200",
        "40",
        "0",
        "40",
    ]
    assert "Closed 1 sample" in cli("sample", "close").stdout
    assert "closed" in cli("sample", "list").stdout


@pytest.mark.parametrize(("labelled", "counts"), [(4, ["1", "6"]), (10, [])])
def test_a_finished_round_is_not_counted_as_open(study, cli, open_page, labelled, counts):
    ada, _ = fill(study)
    draw(study, 20)
    label_truly(ada)
    draw(study, 10)
    label_queue(ada, most=labelled)
    assert ("4 of 10 items" if counts else "30 items labelled") in open_page("Sample").text
    assert re.findall(r"\d+", cli("sample", "close").stdout) == counts
    assert not any(each.is_open for each in list_samples(study))
