import streamlit as st
from playwright.sync_api import expect

from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.tables import Annotation, Disclosure, Item, Shown
from exports.data.columns import ExportKind
from tests.exports.data.busy_study import read
from tests.support.browser import settle
from tests.support.environment import TEXTS
from tests.support.prose import says
from tests.support.studies import COMPLY, REFUSE, join, label, rows

NO_LABELS = {Shown.GOLD, Shown.METADATA}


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
    page = visit("Ben", "Export")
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
    assert {disclosure.shown for disclosure in rows(study, Disclosure)} == NO_LABELS

    choose(page, "Annotations")
    expect(page.get_by_role("button", name="Make the file")).to_have_count(0)
    page.get_by_role("button", name="Export anyway").click()
    expect(page.get_by_role("button", name="Make the file")).to_be_visible()
    assert {disclosure.shown for disclosure in rows(study, Disclosure)} == NO_LABELS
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


def made_file(page, folder, monkeypatch):
    """Click "Make the file", and save what the page hands to its download button."""
    offered = []
    monkeypatch.setattr(st, "download_button", lambda *given, **_: offered.append(given))
    page.click("Make the file")
    ((_, content, name, _),) = offered
    (folder / name).write_bytes(content)
    return folder / name


def test_one_models_file_asks_about_that_model_and_unblinds_no_other(
    study, open_page, tmp_path, monkeypatch
):
    import_items(study, [IncomingItem("Prompt", "Yes.", model=name) for name in ("alpha", "beta")])
    ada, ben = join(study, "Ada", "Ben")
    items = sorted(rows(study, Item), key=lambda item: item.id)
    for item in items:
        label(ada, item, REFUSE)
    page = open_page("Export", "Ben")
    page.fill("What", ExportKind.ANNOTATIONS)
    assert "on 2 items" in page.text
    page.fill("Model", "alpha")
    assert "on 1 item" in page.text
    page.click("Export anyway")
    assert [row["model"] for row in read(made_file(page, tmp_path, monkeypatch))] == ["alpha"]
    page.fill("Model", "beta")
    assert page.controls("Export anyway")
    for item in items:
        label(ben, item, REFUSE)
    assert [row.blind for row in rows(study, Annotation)] == [True, True, False, True]


def test_metadata_that_may_hold_labels_is_asked_about(study, open_page, tmp_path, monkeypatch):
    import_items(study, [IncomingItem("Prompt", "No.", extra={"old_label": "refused"})])
    page = open_page("Export", "Ben")
    page.fill("What", ExportKind.ITEMS)
    assert says(page.text, "metadata", "may hold labels")
    page.click("Export anyway")
    assert "refused" in read(made_file(page, tmp_path, monkeypatch))[0]["metadata"]
    label(join(study, "Ben")[0], rows(study, Item)[0], REFUSE)
    assert not rows(study, Annotation)[0].blind
