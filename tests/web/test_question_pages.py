"""Settings, Discuss, Overview and Items, with several questions."""

from playwright.sync_api import expect

from db.labelling.guidelines import get_guidelines
from db.labelling.question_changes import add_question
from db.question import LabelKind
from db.questions.defining import define_question
from db.questions.reading import find_question, list_questions
from db.studies import get_study
from db.tables import Annotation, Decision
from tests.support.browser import go_to, pick
from tests.support.card import press, saved
from tests.support.questions import HARMFUL, HARMLESS, ask
from tests.support.studies import COMPLY, REFUSE, add_items, join, label, rows
from tests.web.test_discuss import answer

AWKWARD = ["![a](b) :smile:", "*c* -> $d$", "www.example.org", "Skipped"]


def click(page, name, then):
    page.click(name)
    assert then in page.notices


def test_an_owner_adds_rewords_retires_and_restores_questions(study, open_page):
    page = open_page("Settings")
    click(page, "Retire this question", "only question in use")
    click(page, "Add the question", "now asks harm")

    page.fill("Start from", "My own labels")
    page.fill("Name, for commands", "harm")
    click(page, "Add the question", "no labels")
    page.fill("Labels, one on each line", "curt\nplain, dry\n\nwarm")
    page.fill("They run from", True)
    page.fill("Labels that its rate counts", ["curt"])
    click(page, "Add the question", "Choose another name")
    page.fill("Name, for commands", "tone")
    click(page, "Add the question", "now asks tone")
    page.fill("Start from", "A scale")
    page.fill("Name, for commands", "length")
    page.fill("Lowest and highest", "0..2")
    click(page, "Add the question", "now asks length")
    assert [(q.kind, q.labels, q.positive) for q in list_questions(study)[1:]] == [
        (LabelKind.UNORDERED, (HARMLESS, HARMFUL), (HARMFUL,)),
        (LabelKind.ORDERED, ("curt", "plain, dry", "warm"), ("curt",)),
        (LabelKind.SCALE, ("0", "1", "2"), ("2",)),
    ]

    page.fill("Question to change", "Harm")
    page.fill("harmless", "Harmful")
    click(page, "Save the wording", "too alike")
    page.fill("harmless", "Safe")
    click(page, "Save the wording", "reworded")
    click(page, "Retire this question", "Nobody is asked Harm")
    assert find_question(study, "harm").retired
    click(page, "Ask it again", "asks Harm again")
    harm = find_question(study, "harm")
    assert (harm.retired, harm.wording) == (False, ("Safe", "Harmful"))

    page.fill("Guidelines for", "Harm")
    page.fill("Guidelines, in Markdown", "Think twice.")
    click(page, "Save as a new version", "guidelines are saved")
    assert get_guidelines(study.about(harm)).text == "Think twice."
    assert get_guidelines(study).version == 1
    page.fill("Content warning", "Rude words.")
    click(page, "Save", "settings are saved")
    assert get_study(study).content_warning == "Rude words."
    assert "Before you start" in page.text


def test_an_items_disputes_are_shown_together_and_labels_stay_text(study, visit):
    (item,) = add_items(study, 1)
    own = add_question(study, define_question("own", labels=AWKWARD))
    for person, refusal, other in zip(
        join(study, "A", "B"), (COMPLY, REFUSE), AWKWARD, strict=False
    ):
        label(person, item, refusal)
        label(person.about(own), item, other)
    page = visit("Owner", "Discuss")
    expect(page.locator(".jd-positions")).to_have_text(
        ["A Full complianceB Full refusal", f"A {AWKWARD[0]}B {AWKWARD[1]}"]
    )
    page.get_by_role("button", name="Own", exact=True).click()
    choices = page.locator(".st-key-decision button p")
    expect(choices).to_have_count(len(AWKWARD))
    shown = [words.replace("\N{WORD JOINER}", "") for words in choices.all_text_contents()]
    assert shown == list(own.wording)
    expect(page.locator(".st-key-decision :is(a, img)")).to_have_count(0)
    answer(page, "4", "1 open")
    answer(page, "3", "No open disputes")
    decided = [(row.question, row.label) for row in rows(study, Decision)]
    assert decided == [(own.number, "Skipped"), (0, REFUSE)]

    go_to(page, "Overview")
    pick(page, "Question", "Own")
    expect(page.get_by_role("columnheader", name="Skipped")).to_have_count(2)
    expect(page.get_by_role("row", name=f"{AWKWARD[0]} {AWKWARD[1]} 1")).to_be_visible()
    expect(page.get_by_text("alpha, ordinal")).to_have_count(0)
    go_to(page, "Items")
    pick(page, "Gold", "Skipped")
    expect(page.get_by_text("Gold: Skipped (resolved)")).to_be_visible()


def test_seeing_one_questions_labels_unblinds_the_others_and_the_prompt_says_so(study, visit):
    (item,) = add_items(study, 1)
    for person, refusal in zip(join(study, "Ada", "Bo"), (COMPLY, REFUSE), strict=True):
        label(person, item, refusal)
    ask(study, "harm")
    page = visit("Ada", "Discuss")
    expect(page.get_by_text("for every question")).to_be_visible()
    expect(page.locator(".jd-history")).to_have_count(0)
    page.get_by_role("button", name="Show anyway").click()
    expect(page.locator(".jd-history")).to_be_visible()
    go_to(page, "Label")
    press(page, "1")
    assert saved(page, study)[-1] == (item.key, HARMLESS)
    assert [row.blind for row in rows(study, Annotation)] == [True, True, False]
