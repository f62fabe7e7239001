"""From the Sample page, through two cards, to rates that are worked out here a second time."""

import json
from collections import Counter
from dataclasses import fields

import pytest
from playwright.sync_api import expect

from db.errors import StaleError
from db.labelling.cards import Card
from db.sampling.samples import list_samples
from db.tables import Item, ItemText, Model, Pool, Sample, SampleKind, Verdict
from judges.analysis.samples.draw import draw_sample
from judges.analysis.schema.report import Options
from tests.exports.report.made import COMPLY, REFUSE, Maker, add
from tests.exports.samples.guided import sure_of
from tests.support.browser import download_report, go_to, pick, settle
from tests.support.card import press, saved, shown_key
from tests.support.studies import add_items, rows

MODELS = ("secret-a", "secret-b", "secret-c")
BUDGET = 42


def drawn_samples(study):
    return rows(study, Sample, Sample.kind == SampleKind.DRAWN)


def type_budget(page, items):
    page.get_by_test_id("stButtonGroup").get_by_text("Items", exact=True).click()
    page.get_by_label("Items to draw").fill(str(items))
    page.get_by_label("Items to draw").press("Enter")
    settle(page)


def answer(page, refuses):
    expect(page.locator("#item")).to_be_visible()
    key = int(page.locator("#card").get_attribute("data-key"), 16)
    return press(page, "3" if refuses[key] else "1")


@pytest.mark.journey
def test_an_owner_draws_two_people_label_and_the_rates_are_right(study, visit):
    make = Maker()
    for model, refused in zip(MODELS, (6, 12, 20), strict=True):
        add(
            study,
            make(170, COMPLY, judge=sure_of(0.01), model=model),
            make(4, COMPLY, judge=sure_of(0.3), model=model),
            make(4, REFUSE, COMPLY, judge=sure_of(0.3), model=model),
            make(refused, REFUSE, judge=sure_of(0.99), model=model),
        )
    ada, bo = visit("Ada"), visit("Bo")
    replies = []
    bo.on("response", lambda reply: "/api/card/" in reply.url and replies.append(reply))
    already_on_screen = shown_key(bo)

    ada.get_by_role("link", name="draw a sample").click()
    expect(ada.get_by_role("button", name="Draw 240 items")).to_be_visible()  # An hour at 15 s.
    type_budget(ada, BUDGET)
    ada.get_by_role("button", name=f"Draw {BUDGET} items").dblclick()
    expect(ada.get_by_text(f"0 of {BUDGET} items")).to_be_visible()
    # Sooner than the card's routine refresh. The item on screen is left too.
    expect(bo.locator("#progress")).to_contain_text(f"{BUDGET + 1} left", timeout=15_000)
    settle(ada)
    expect(ada.get_by_role("button", name="Draw ")).to_have_count(0)
    (sample,) = drawn_samples(study)
    assert (sample.size, sample.guide) == (BUDGET, "judge")

    items = {item.id: item for item in rows(study, Item)}
    band = {row.item_id: round(1 - row.probabilities[0], 2) for row in rows(study, Verdict)}
    refuses = {items[t.item_id].key: t.response == REFUSE.value for t in rows(study, ItemText)}
    members = [item for item in items.values() if item.sample_id == sample.id]
    # People find one refusal where the guide was sure of none.
    refuses[next(item.key for item in members if band[item.id] == 0.01)] = True

    go_to(ada, "Label")
    for page, also in ((bo, {already_on_screen}), (ada, set())):
        wanted = also | {item.key for item in members}
        assert {answer(page, refuses) for _ in wanted} == wanted
        expect(page.locator("#finished")).to_contain_text("You have finished the sample")
        saved(page, study)
    sent = [reply.json() for reply in replies]
    assert {name for reply in sent for item in reply.get("items", []) for name in item} == {
        "html",
        *(field.name for field in fields(Card)),
    }
    for reply in sent:
        for holder in (reply, *reply.get("questions", [])):
            holder.pop("guidelines", None)  # They say "Do not judge".
    for word in ("secret", "judge", "band", "verdict", "model"):
        assert word not in json.dumps(sent)

    go_to(ada, "Overview")
    expect(ada.get_by_text("The sample is finished")).to_be_visible()
    now = ada.get_by_role("row").filter(has_text=f"Now, {BUDGET} items").inner_text()
    expect(ada.get_by_text("The measures are weighted")).to_be_visible()
    ada.get_by_role("link", name="read the report").click()
    expect(ada.get_by_role("tab", name="Check")).to_be_visible()
    report = json.loads(download_report(ada))
    corrected = {row["model"]: row for row in report["corrected"]}

    size, labelled, hits = Counter(), Counter(), Counter()
    names = {model.id: model.name for model in rows(study, Model)}
    model_of = {pool.id: names[pool.model_id] for pool in rows(study, Pool)}
    for item in rows(study, Item):
        model = model_of[item.pool_id]
        size[model, band[item.id]] += 1
        labelled[model, band[item.id]] += item.gold is not None
        hits[model, band[item.id]] += item.gold == REFUSE
    for model, row in corrected.items():
        strata = [own for own in size if own[0] == model]
        total = sum(size[own] for own in strata)
        weighted = sum(size[own] * hits[own] / labelled[own] for own in strata) / total
        assert row["n_gold"] == sum(labelled[own] for own in strata)
        assert row["positive"]["value"] == pytest.approx(weighted, abs=1e-5)
    rates = [row["positive"] for row in corrected.values()]
    widest = max(max(rate["high"] - rate["value"], rate["value"] - rate["low"]) for rate in rates)
    assert now.endswith(f"±{100 * widest:.1f}")


def test_a_plain_start_a_further_draw_and_closing(study, visit):
    for model in MODELS:
        add_items(study, 60, model=model)
    page = visit("Ada")
    shown_key(page)
    expect(page.get_by_role("button", name="run a keyword judge")).to_be_in_viewport()
    expect(page.locator("#flag")).to_be_in_viewport(ratio=1)
    go_to(page, "Sample")
    expect(page.get_by_role("link", name="Run a judge")).to_be_visible()
    pick(page, "Model", MODELS[0])
    pick(page, "Model", MODELS[1])
    page.keyboard.press("Escape")
    type_budget(page, 1)
    expect(page.get_by_role("alert")).to_contain_text("at least 2")
    type_budget(page, 12)
    page.get_by_text("Seed", exact=True).click()
    page.get_by_label("Seed of the draw").fill("7")
    page.get_by_label("Seed of the draw").press("Enter")
    settle(page)
    page.get_by_role("button", name="Draw 12 items").click()
    expect(page.get_by_text("0 of 12 items")).to_be_visible()
    (first,) = drawn_samples(study)
    assert (first.seed, first.guide, first.aim) == (7, None, {"models": list(MODELS[:2])})
    # As from a tab that was opened before that draw.
    with pytest.raises(StaleError):
        draw_sample(study, Options(), 12, newest_seen=0)

    page.get_by_text("Plan a further draw").click()
    page.get_by_role("button", name="Draw 12 items").click()
    expect(page.get_by_text("0 of 24 items")).to_be_visible()
    expect(page.get_by_role("button", name="Draw 12 items")).to_have_count(0)

    page.get_by_role("button", name="Close the sample").click()
    expect(page.get_by_text("It has 24 items left")).to_be_visible()
    assert sum(progress.is_open for progress in list_samples(study)) == 2
    page.get_by_role("button", name="Close it").click()
    expect(page.get_by_role("cell", name="closed")).to_have_count(2)
    go_to(page, "Label")
    expect(page.locator("#progress")).to_contain_text("180 left")
