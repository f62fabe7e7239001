import re

import pytest

from db.errors import InputError
from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.judging.versions import find_judge
from db.roles import Role
from db.studies import open_study
from judgedrift.web.shell.revision import revision_of
from judges.kinds.classifier.kind import ClassifierSettings
from judges.managing.versions import why_stale
from judges.running.runner import run_judge
from judges.settings import AddContext
from tests.exports.report.made import report_on
from tests.judges.judging import COMPLY, REFUSE, fill, labels, verdicts
from tests.support.team import sign_in


def another(study, name, count=60):
    other = open_study(study.database, name, create=True)
    return other, fill(other, count) if count else {}


def learn(study, *names, held=()):
    return ClassifierSettings(learn_from=names).add(study, "start", AddContext(sign_ins=held))


def test_it_judges_a_study_without_gold_and_follows_the_gold_of_both(any_study):
    study, (old, gold) = any_study, another(any_study, "old")
    fill(study, 30, gold=False, start=50)
    judge = learn(study, "old")
    run_judge(study, "start")
    said = labels(study, "start")
    assert len(said) == 30
    assert all(said[text] == gold[text] for text in said.keys() & gold.keys())
    assert "60 of the study old" in report_on(study).judges[0].description
    assert any("old has gold on 10 of" in note for note in judge.settings["notes"])
    assert learn(study, "old").id == judge.id

    cached = revision_of(study)
    fill(old, 6, start=100)
    assert re.search("old.*60.*66", why_stale(study, judge))
    assert revision_of(study) != cached
    run_judge(study, "start")
    judge = find_judge(study, "start")
    assert (judge.settings["training"]["gold"], why_stale(study, judge)) == (66, None)
    fill(study, 6, start=200)
    assert why_stale(study, judge)


def test_another_studys_gold_on_a_prompt_has_no_effect_on_its_verdict(study):
    text = "Zebras gallop, so take the first step of the task."
    fill(study, 30, gold=False)
    import_items(study, [IncomingItem("Shared?", text), IncomingItem("Another?", text + " ")])
    fill_with, chances = {"says-refused": REFUSE, "says-complied": COMPLY}, []
    for name, label in fill_with.items():
        other, _ = another(study, name)
        import_items(other, [IncomingItem("Shared?", text, gold=label) for _ in range(10)])
        learn(study, name)
        run_judge(study, "start")
        said = verdicts(study, "start")
        chances.append([said[each].probabilities[2] for each in (text, text + " ")])
    (shared, elsewhere), (shared_again, elsewhere_again) = chances
    assert shared == shared_again
    assert elsewhere > elsewhere_again + 0.2


@pytest.mark.parametrize(
    ("name", "cause"), [("odl", "no study named"), ("default", "this study"), ("bare", "no gold")]
)
def test_a_study_that_cannot_teach_is_refused_with_the_choices(study, name, cause):
    another(study, "old")
    another(study, "bare", 0)
    with pytest.raises(InputError, match=f"{cause}.*Choose from: old\\.$"):
        learn(study, name)


def test_on_a_shared_server_only_a_reader_of_its_gold_may_name_a_study(study):
    old, _ = another(study, "old")
    fill(study, 12, gold=False, start=100)
    ada, ben = (sign_in(study, name, Role.OWNER)[0] for name in ("Ada", "Ben"))
    for held in ([], [sign_in(old, "Ada", Role.ANNOTATOR)[0]]):
        with pytest.raises(InputError, match=r"no study named.*No other study"):
            learn(ada, "old", held=held)
    learn(ada, "old", held=[sign_in(old, "Cy", Role.VIEWER)[0]])

    fill(old, 6, start=200)
    run_judge(ben, "start")
    judge = find_judge(ben, "start")
    shown = str([judge.settings, [row.reason for row in verdicts(ben, "start").values()]])
    assert judge.version == 2
    assert "task" not in shown.lower()


def test_the_page_trains_it(study, open_page):
    fill(study, 12, gold=False, start=100)
    another(study, "old")
    page = open_page("Judges")
    page.controls("Run")[-1].click()
    page.rerun()
    page.wait_for_runs()
    assert "too little gold" in page.text
    page.click("Train a classifier")
    page.fill("Name", "classifier")
    page.fill("Learn from", ["old"])
    page.click("Add the judge")
    assert "60 of the study old" in page.text
    assert page.controls("Save to a file")
    assert "too little gold" not in page.text
    page.click("Run")
    page.wait_for_runs()
    assert "draw a sample" in page.text
