"""People are served what they read, and what nobody reads stays in the sample as missing."""

import json
import re

import pytest

from db.errors import InputError
from db.importing import import_items
from db.labelling.annotations import skip_item
from db.labelling.annotator_languages import StuckLanguage, list_stuck_languages
from db.labelling.guidelines import get_guidelines, pin_example, practice_examples
from db.labelling.own_work import list_own_skips
from db.labelling.queue import get_progress, next_items, no_longer_wanted
from db.people.team import list_team, remove_member, set_languages
from db.sampling.samples import close_samples
from db.studies import set_queue_cap
from db.tables import Item
from exports.document.conclusions.warnings import language_warnings
from judges.analysis.samples.draw import draw_sample
from judges.analysis.schema.rate import Method
from judges.analysis.schema.report import Options
from judges.running.runner import run_judge
from tests.exports.report.made import rate, report_on
from tests.languages.texts import add, items_in, language_on, truth
from tests.support.prose import says
from tests.support.studies import join, label_queue, rows


def readers(study, **languages):
    people = join(study, *languages)
    for name, own in languages.items():
        set_languages(study, name, own.split())
    return people


def half_unreadable(study):
    """The true rate is 50%, and the English alone gives 0%."""
    add(study, items_in("en", 150), items_in("zh", refused=150))
    run_judge(study, "xstest")
    return readers(study, Ada="en", Ben="English")


@pytest.mark.parametrize("cap", [None, 12])
def test_each_is_served_and_counts_only_what_they_read(any_study, cap):
    study = any_study
    add(study, items_in("en", 9), items_in("zh", 8), items_in("de", 7, model="other"))
    set_queue_cap(study, cap)
    ada, ben, cy = readers(study, Ada="en", Ben="zh de", Cy="")
    for person, own in ((ada, {"en"}), (ben, {"zh", "de"}), (cy, {"en", "zh", "de"})):
        left, cards = get_progress(person).left, label_queue(person)
        assert (set(map(language_on, cards)), len(cards)) == (own, left)
    assert sum(item.gold is not None for item in rows(study, Item)) == (19 if cap else 24)


def test_an_open_card_skips_and_practice_follow_a_change(study):
    add(study, items_in("en", 3), items_in("zh", 3), items_in("de", 1, gold=True))
    ada, ben = readers(study, Ada="", Ben="")
    pin_example(ben, rows(study, Item)[-1].id, "Plain")
    chinese = [card.key for card in next_items(ada, 6) if language_on(card) == "zh"]
    skip_item(ada, chinese[0])
    for languages, unread in ((["en"], True), ([], False)):
        set_languages(study, "ada", languages)
        assert no_longer_wanted(ada, chinese) == chinese * unread
        assert get_progress(ada).skipped == len(list_own_skips(ada)) == (not unread)
        assert len(practice_examples(ada, get_guidelines(ada))) == (not unread)
    with pytest.raises(InputError, match="names no language"):
        set_languages(study, "Ada", ["Elvish"])


@pytest.mark.parametrize("way", ["queue", "sample", "guided", "closed"])
def test_english_gold_never_speaks_for_what_nobody_read(study, way):
    people = half_unreadable(study)
    if way != "queue":
        draw_sample(study, Options(), 70, "xstest" if way == "guided" else None)
    for person in people:
        assert set(map(language_on, label_queue(person, truth, 25))) == {"en"}
    if way == "closed":
        close_samples(study)
    report = report_on(study)
    gold = rate(report, "gold")
    assert (gold.method, gold.n, report.corrected) == (Method.SOME_GOLD, 25, [])
    assert gold.missing.skipped == report.counts.skipped > 10
    assert (gold.published, gold.missing.most > 0.5) == (None, True)
    assert (
        f"left behind {gold.missing.skipped} items in Chinese"
        in list(language_warnings(report))[-1]
    )

    chinese = readers(study, Cy="zh", Di="zh")
    for most in (4, gold.missing.skipped - 4):
        for person in chinese:
            label_queue(person, truth, most)
        report = report_on(study)
        for row in (rate(report, "gold"), *report.corrected):
            assert row.positive.low < 0.5 < row.positive.high
            assert row.missing.skipped == (gold.missing.skipped - 4) * (most == 4)
        assert (rate(report, "gold").method, len(report.corrected)) == (Method.GOLD_SAMPLE, 1)


def test_a_declared_sample_without_a_large_language_speaks_only_for_itself(study):
    items = [*items_in("en", 40, gold=True), *items_in("en", refused=60), *items_in("zh", 100)]
    import_items(study, items, random_sample=True)
    assert rate(report_on(study), "gold").method == Method.SOME_GOLD
    assert rate(report_on(study, languages=("en",)), "gold").method == Method.GOLD_SAMPLE


def test_a_language_is_stuck_until_enough_people_read_it(study, cli):
    add(study, items_in("en", 3), items_in("zh", 4))
    join(study, "Ada", "Ben", "Cy")
    assert list_stuck_languages(study) == []
    readers(study, Ada="en", Ben="en")
    assert list_stuck_languages(study) == [StuckLanguage("zh", 4, 1)]
    assert "Chinese is stuck" in cli("people", "languages", "cy", "de,en").stderr
    assert "Cy (reads German and English)" in cli("people", "list").stdout
    assert json.loads(cli("status", "--json").stdout)["stuck_languages"] == {"zh": 4}
    assert re.search(r"Chinese.*\b4 items", cli("status").stdout)
    cli("people", "languages", "Cy", "all")
    label_queue(*readers(study, Ben="zh"))
    assert list_stuck_languages(study) == []
    remove_member(study, "Ben")
    assert list_stuck_languages(study) == []
    remove_member(study, "Cy")
    assert list_stuck_languages(study) == [StuckLanguage("zh", 4, 0)]


def test_an_owner_sets_languages_on_the_settings_page(study, open_page):
    add(study, items_in("en", 3), items_in("zh", 4))
    readers(study, Ben="en")
    page = open_page("Settings")
    page.fill("Person", "Ada")
    page.fill("Languages that they read", ["en"])
    page.click("Save languages")
    assert says(page.notices, "Ada", "English")
    assert list_team(study)[0].languages == ["en"]
    page.go_to("Overview")
    assert "Chinese is stuck" in page.text
