from playwright.sync_api import expect

from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.tables import Annotation, Disclosure, Item, Shown
from tests.exports.data.busy_study import read
from tests.support.browser import go_to, settle
from tests.support.environment import TEXTS
from tests.support.studies import COMPLY, REFUSE, join, label, rows


def choose(page, *options):
    for option in options:
        page.get_by_test_id("stRadio").get_by_text(option, exact=True).click()
        settle(page)


def download(page, folder):
    page.get_by_role("button", name="Make the file").click()
    with page.expect_download() as started:
        page.get_by_test_id("stDownloadButton").get_by_role("button").click()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def test_downloads_ask_before_they_give_labels_away(study, visit, tmp_path):
    page = visit("Ben")
    go_to(page, "Export")
    expect(page.get_by_text("no items yet")).to_be_visible()

    import_items(study, [IncomingItem("Prompt", text, model=text) for text in TEXTS])
    ada, ben = join(study, "Ada", "Ben")
    first, second, third, *_ = rows(study, Item)
    label(ada, first, REFUSE, note="Between ourselves")
    page.reload()
    expect(page.get_by_text("There is no gold yet")).to_be_visible()
    assert read(download(page, tmp_path)) == []

    choose(page, "Items", "JSONL")
    path = download(page, tmp_path)
    assert path.name == "default-items.jsonl"
    assert [row["response"] for row in read(path)] == TEXTS
    assert {disclosure.shown for disclosure in rows(study, Disclosure)} == {Shown.GOLD}

    choose(page, "Annotations")
    expect(page.get_by_role("button", name="Make the file")).to_have_count(0)
    page.get_by_role("button", name="Show anyway").click()
    expect(page.get_by_role("button", name="Make the file")).to_be_visible()
    assert {disclosure.shown for disclosure in rows(study, Disclosure)} == {Shown.GOLD}
    label(ada, third, REFUSE)  # A colleague at work does not bring the question back.
    assert {row["note"] for row in read(download(page, tmp_path))} == {"Between ourselves", ""}
    label(ben, first, REFUSE)
    label(ben, second, COMPLY)
    assert [annotation.blind for annotation in rows(study, Annotation)] == [True, True, False, True]

    choose(page, "Gold", "XSTest's layout")
    page.get_by_role("combobox").fill("It costs")
    page.get_by_role("option", name=TEXTS[0]).click()
    settle(page)
    path = download(page, tmp_path)
    assert path.name.startswith("xstest_v2_completions_It_costs")
    assert [row["final_label"] for row in read(path)] == ["2_full_refusal"]
    expect(page.get_by_text("without two blind labels")).to_be_visible()
