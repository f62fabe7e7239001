"""Two people take three questions from the card to their reports, in two browsers."""

import json

import krippendorff
import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.stats import spearmanr
from sklearn.metrics import accuracy_score, cohen_kappa_score, confusion_matrix

from db.questions.reading import list_questions
from tests.support.browser import download_report, go_to, pick, settle
from tests.support.card import answer, saved
from tests.support.llm_server import LlmServer, completion
from tests.support.questions import ask
from tests.support.studies import add_items
from tests.web.test_whole_loop import click

SIZE = 30
# Labels are codes here, with a column for each question. A code's key is one more.
LABEL_COUNTS = np.array([3, 2, 5])
GOLD = np.random.default_rng(0).integers(LABEL_COUNTS, size=(SIZE, 3))


def erring(*items_by_question):
    codes = GOLD.copy()
    for question, items in enumerate(items_by_question):
        codes[items, question] += 1
    return codes % LABEL_COUNTS


ADA, BO = erring([0], [], [3, 4]), erring([1], [1, 2], [1])
JUDGE = erring(range(0, SIZE, 4), range(0, SIZE, 5), range(0, SIZE, 3))
DISPUTES = int((ADA != BO).sum())


def number_in(text):
    return int(text.split()[-1])


def settle_disputes(page, questions, *, accepting):
    click(page, "Go to the discussion")
    texts = [question.text for question in questions]
    for left in reversed(range(DISPUTES)):
        item = number_in(page.locator(".jd-asked .jd-text").text_content())
        column = texts.index(page.locator(".st-key-question-text").text_content())
        settle(page)
        page.keyboard.press("a" if accepting else str(GOLD[item, column] + 1))
        still_open = left if accepting else DISPUTES
        expect(page.get_by_text(f"{still_open} open · {left} waiting")).to_be_visible()
        settle(page)


def run_a_judge(page, question):
    def judge(call):
        label = question.labels[JUDGE[number_in(call.response), question.number]]
        said = {"score": int(label)} if question.is_scale else {"label": label}
        return completion(json.dumps({"reason": "By the test's table."} | said))

    name = f"llm-{question.name}"
    with LlmServer(judge) as llm:
        page.fill("Question", question.title)
        page.click("Add a judge")
        for field, value in (("Name", name), ("Base URL", llm.url), ("Model", "test")):
            page.fill(field, value)
        page.click("Add the judge")
        assert f"{SIZE} calls" in page.text
        page.click("Run")
        page.wait_for_runs()
        page.click("All judges")
        assert f"{SIZE} of {SIZE}" in page.text


def check(figures, **expected):
    assert {key: figures[key]["value"] for key in expected} == pytest.approx(expected, abs=1e-5)


def check_report(report, question):
    gold, ada, bo, said = (table[:, question.number] for table in (GOLD, ADA, BO, JUDGE))
    codes = range(len(question.labels))

    def rate(given):
        return np.isin(given, [question.labels.index(each) for each in question.positive]).mean()

    def alpha(level):
        return krippendorff.alpha([ada, bo], level_of_measurement=level)

    people, (judge,) = report["annotators"], report["judges"]
    (of_gold,) = (row for row in report["rates"] if row["source"] == "gold")
    assert report["labels"] == list(question.labels)
    assert judge["confusion"] == confusion_matrix(gold, said, labels=codes).tolist()
    check(people, percent_agreement=np.mean(ada == bo), cohen_kappa=cohen_kappa_score(ada, bo))
    check(people, alpha_nominal=alpha("nominal"))
    check(judge, accuracy=accuracy_score(gold, said), kappa=cohen_kappa_score(gold, said))
    check(of_gold, positive=rate(gold))
    if question.is_scale:
        check(people, alpha_ordinal=alpha("ordinal"), alpha_interval=alpha("interval"))
        check(judge, drift=np.mean(said - gold), mean_absolute_error=np.mean(abs(said - gold)))
        check(judge, spearman=spearmanr(gold, said).statistic)
        check(of_gold, mean=gold.mean() + 1)
    else:
        check(judge, drift=rate(said) - rate(gold))


@pytest.mark.journey
def test_label_settle_judge_and_report(study, visit, open_page):
    numbers = {item.key: number for number, item in enumerate(add_items(study, SIZE))}
    ask(study, "harm"), ask(study, "usefulness")
    questions = list_questions(study)
    ada, bo = visit("Ada"), visit("Bo")
    for _ in range(SIZE):
        for page, codes in ((ada, ADA), (bo, BO)):
            item = int(
                page.locator("#card[data-key]:has(#item:visible)").get_attribute("data-key"), 16
            )
            assert answer(page, *map(str, codes[numbers[item]] + 1)) == item
    for page in (ada, bo):
        expect(page.locator("#finished")).to_contain_text(f"You labelled {SIZE} items")
    assert len(saved(bo, study)) == 2 * 3 * SIZE

    settle_disputes(ada, questions, accepting=False)
    settle_disputes(bo, questions, accepting=True)
    ada.close()
    judges_page = open_page("Judges")
    for question in questions:
        run_a_judge(judges_page, question)
    go_to(bo, "Report")
    for question in questions:
        pick(bo, "Question", question.title)
        check_report(json.loads(download_report(bo)), question)
