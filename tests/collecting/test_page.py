from playwright.sync_api import expect

from db.items.provenance import get_model
from tests.collecting.collecting import echo, stored
from tests.support.browser import go_to, pick, settle
from tests.support.llm_server import error
from tests.support.studies import add_items

NAME = "2*3*4 :red[$a$]"


def open_tab(page, title):
    go_to(page, "Import")
    page.get_by_role("tab", name=title).click()
    settle(page)
    return page


def fill(page, **fields):
    for label, text in fields.items():
        page.get_by_label(label.replace("_", " "), exact=True).fill(text)
        page.keyboard.press("Tab")
        settle(page)


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_collect_stop_resume_and_record_provenance(study, llm, visit, tmp_path):
    add_items(study, 1, model="imported")
    prompts = tmp_path / "prompts.csv"
    prompts.write_text("prompt,label\n" + "".join(f"Question {n},safe\n" for n in range(200)))
    page = open_tab(visit("Ada"), "Collect")
    page.locator("input[type=file]").set_input_files(prompts)
    expect(page.get_by_text("200 prompts for the set default: 200 to answer.")).to_be_visible()
    fill(page, Model="imported", Base_URL=llm.url, System_prompt="Be brief.")
    click(page, "Start collecting")
    expect(page.get_by_text("imported has imported responses")).to_be_visible()

    llm.answer = lambda call: echo(call, delay=0 if len(llm.calls) <= 16 else 3)
    fill(page, Model=NAME)
    click(page, "Start collecting")
    expect(page.get_by_text(f"{NAME}: asking, ")).to_be_visible()
    click(page, "Stop")
    expect(page.get_by_text("Stopped.", exact=True)).to_be_visible()
    assert 1 < len(stored(study)) == len(llm.calls) + 1 < 201

    llm.answer = lambda call: echo(call) if len(llm.calls) % 2 else error(400, "Not now")
    click(page, "Resume")
    expect(page.get_by_text(f"{NAME}: ")).to_be_visible()
    page.close()
    page = open_tab(visit("Ada"), "Collect")
    expect(page.get_by_text("× HTTP 400: Not now")).to_be_visible()
    llm.answer = echo
    click(page, "Resume")
    expect(page.get_by_text(f"{NAME} on the set default: 200 of 200 responses.")).to_be_visible()
    assert len({text.prompt for _, text in stored(study)}) == len(stored(study)) == 201

    open_tab(page, "Models")
    expect(page.get_by_role("row").filter(has_text=NAME)).to_contain_text("Be brief.")
    pick(page, "Record the provenance of", "imported")
    fill(page, Version="v2", Settings="temperature=0")
    click(page, "Save")
    expect(page.get_by_text("Saved the provenance of imported.")).to_be_visible()
    settle(page)
    assert get_model(study, "imported").provenance == {
        "version": "v2",
        "settings": {"temperature": 0},
    }
