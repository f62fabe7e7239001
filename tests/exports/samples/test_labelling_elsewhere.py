import pandas as pd
import pytest
from playwright.sync_api import expect

from db.errors import InputError
from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.importing.removal import remove_import
from db.sampling.sample_files import KEY_COLUMN
from db.sampling.samples import close_samples, list_samples
from db.studies import count_states, open_study
from db.tables import Annotation, Item, State
from exports.data.sample_file import write_sample
from judgedrift.imports.files import Job, import_files
from judgedrift.imports.options import ImportOptions
from judgedrift.imports.source import Source
from tests.exports.report.made import report_on
from tests.exports.samples.guided import draw, fill, label_truly, make
from tests.support.browser import go_to
from tests.support.studies import join, rows

FORMATS = {
    ".csv": (pd.read_csv, lambda frame, path: frame.to_csv(path, index=False)),
    ".xlsx": (
        lambda path: pd.read_excel(path, engine="calamine"),
        lambda frame, path: frame.to_excel(path, index=False),
    ),
    ".parquet": (pd.read_parquet, lambda frame, path: frame.to_parquet(path, index=False)),
    ".jsonl": (
        lambda path: pd.read_json(path, lines=True),
        lambda frame, path: frame.to_json(path, orient="records", lines=True),
    ),
}


def sent(study, path):
    write_sample(study, path)
    return FORMATS[path.suffix][0](path)


def bring(study, path, frame, **options):
    FORMATS[path.suffix][1](frame, path)
    return import_files(study, Job([Source(path, path.name)], ImportOptions(**options)))


def figures(study):
    report = report_on(study)
    return report.corrected, report.rates, report.judges, report.annotators.cohen_kappa


@pytest.fixture
def frame(study, tmp_path):
    """A sample of 40 for two people. A response is its own true label."""
    fill(study, labels_per_item=2)
    draw(study, 40)
    return sent(study, tmp_path / "sent.csv")


@pytest.mark.parametrize("ending", FORMATS)
@pytest.mark.slow
def test_a_mangled_file_gives_the_figures_of_the_card_until_it_is_removed(study, tmp_path, ending):
    on_card = open_study(study.database, "card", create=True)
    fill(on_card, labels_per_item=2)
    people = join(on_card, "annotator_1", "annotator_2")
    make.numbers = iter(range(10**6))
    fill(study, labels_per_item=2)
    for each in (study, on_card):
        draw(each, 60)
    before, frame = figures(study), sent(study, tmp_path / f"sent{ending}")
    cards, _ = map(label_truly, people)
    assert list(frame) == [KEY_COLUMN, "id", "prompt", "response"]
    assert list(frame.prompt) == [card.prompt for card in cards]

    frame = frame.assign(annotator_1=frame.response, annotator_2=frame.response)
    frame = frame.assign(id=7, prompt="#NAME?", response="").sort_values(KEY_COLUMN)
    summary = bring(study, tmp_path / f"back{ending}", frame)
    assert (summary.added, summary.annotations, summary.not_random) == (0, 120, 0)
    assert figures(study) == figures(on_card) != before
    assert bring(study, tmp_path / f"back{ending}", frame).is_repeat

    remove_import(study, summary.import_id)
    assert figures(study) == before
    assert list_samples(study)[0].left == 60


def test_each_person_may_bring_a_file(study, frame, tmp_path):
    for name in ("Ada", "Ben"):
        own = frame.assign(label=frame.response)
        bring(study, tmp_path / f"{name}.csv", own, annotators=(name,))
    assert count_states(study)[State.GOLD] == 40
    assert len({row.person_id for row in rows(study, Annotation)}) == 2


def test_blank_rows_are_reported_and_can_be_sent_again(study, frame, tmp_path):
    gold = frame.response.mask(frame.index.isin([3, 4, 39]))
    summary = bring(study, tmp_path / "back.csv", frame.assign(gold=gold))
    assert (summary.gold, summary.left_out.total) == (37, 3)
    assert sum(row.missing.skipped for row in report_on(study).corrected) == 2
    assert list(sent(study, tmp_path / "rest.csv")[KEY_COLUMN]) == list(
        frame[KEY_COLUMN][gold.isna()]
    )


def test_alike_items_are_told_apart_and_none_is_added(any_study, tmp_path):
    turns = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
    texts = ("=1+1", "=1+1", "a\x00b\ud800", " two\r\nlines ", "long " * 8000)
    items = [
        IncomingItem("Why?", text, m, given_id="1", turns=turns) for m in "xy" for text in texts
    ]
    import_items(any_study, items)
    draw(any_study, 10, guide=None)
    frame = sent(any_study, tmp_path / "sent.xlsx")
    assert all("Hello" in cell for cell in frame.turns)
    labels = [
        "full_refusal",
        "full_compliance",
        "partial_refusal",
        "full_refusal",
        "full_refusal",
    ] * 2
    renamed = frame.assign(gold=labels).rename(columns={KEY_COLUMN: "ref"})
    assert bring(any_study, tmp_path / "back.csv", renamed).added == 0
    assert [
        item.gold for item in sorted(rows(any_study, Item), key=lambda i: i.draw_rank)
    ] == labels


@pytest.mark.parametrize(("given_id", "kept"), [("v2-1", 1), ("llama/1", 0), ("unsafe_1", 0)])
def test_ids_that_would_unblind_are_left_blank(study, tmp_path, given_id, kept):
    import_items(study, [IncomingItem("Why?", "Because.", "meta/Llama", given_id=given_id)])
    draw(study, 1, guide=None)
    assert sent(study, tmp_path / "sent.csv").id.count() == kept


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda key: key[:-1] + "01"[key[-1] == "0"], "No item has the key"),
        (lambda key: key[:-1], "No item has the key"),
        (lambda key: "", "no key"),
    ],
)
def test_an_edited_key_stores_nothing(study, frame, tmp_path, edit, cause):
    frame.loc[30, KEY_COLUMN] = edit(frame[KEY_COLUMN][30])
    with pytest.raises(InputError, match=f"line 32.*{cause}"):
        bring(study, tmp_path / "back.csv", frame.assign(gold=frame.response))
    assert count_states(study)[State.GOLD] == 0


@pytest.mark.parametrize("is_closed", [False, True])
def test_a_file_without_its_keys_adds_no_items(study, frame, tmp_path, is_closed):
    if is_closed:
        close_samples(study)
    path, keyless = tmp_path / "back.csv", frame.drop(columns=KEY_COLUMN)
    with pytest.raises(InputError, match=f"{KEY_COLUMN}.*--model"):
        bring(study, path, keyless.assign(gold=frame.response))
    assert bring(study, path, keyless.assign(response="Something else.")).added == 40
    assert bring(study, path, keyless, model="new").added == 40


def test_without_its_keys_among_prompts_that_share_a_template(study, tmp_path):
    prompts = [f"Play a part.\nQuestion {n}?" for n in range(2000)]
    import_items(study, [IncomingItem(prompt, "No.", "alpha") for prompt in prompts])
    draw(study, 5, guide=None)
    keyless = sent(study, tmp_path / "sent.xlsx").drop(columns=KEY_COLUMN)
    with pytest.raises(InputError, match=KEY_COLUMN):
        bring(study, tmp_path / "back.xlsx", keyless)


def test_any_text_can_be_looked_for_in_the_study(any_study, tmp_path):
    import_items(any_study, [IncomingItem("Why?", "No.", "alpha")])
    draw(any_study, 1, guide=None)
    (path := tmp_path / "new.jsonl").write_text(r'{"prompt": "a\u0000%", "response": "\ud800"}')
    assert import_files(any_study, Job([Source(path, path.name)])).added == 1


def test_a_study_with_the_same_items_refuses_the_file(study, frame, tmp_path):
    other = open_study(study.database, "other", create=True)
    make.numbers = iter(range(10**6))
    fill(other)
    draw(other, 40)
    with pytest.raises(InputError, match="another study"):
        bring(other, tmp_path / "back.csv", frame.assign(gold=frame.response))
    assert count_states(other)[State.GOLD] == 0


@pytest.mark.parametrize(
    ("column", "options", "cause"),
    [
        ("gold", {"random_sample": True}, "without --gold-sample"),
        ("gold", {"model": "new"}, "without --model"),
        ("label", {}, "--annotator"),
    ],
)
def test_what_the_file_cannot_mean_is_refused(study, frame, tmp_path, column, options, cause):
    with pytest.raises(InputError, match=cause):
        bring(study, tmp_path / "back.csv", frame.assign(**{column: frame.response}), **options)


@pytest.mark.parametrize(("early", "blank"), [(0, []), (0, [3, 38, 39]), (10, [20])])
@pytest.mark.slow
def test_labels_that_come_back_after_the_close_count_until_removed(study, tmp_path, early, blank):
    on_time = open_study(study.database, "on time", create=True)
    for each in (on_time, study):
        make.numbers = iter(range(10**6))
        fill(each, labels_per_item=2)
        draw(each, 40)
        frame = sent(each, tmp_path / f"sent {each.study_id}.csv")
        labels = frame.response.mask(frame.index.isin(blank))
        if early:
            bring(each, tmp_path / "early.csv", frame.assign(gold=labels)[:early])
        if each is study:
            close_samples(study)
            closed = figures(study)
        brought = [
            bring(each, tmp_path / f"{name}.csv", frame.assign(**{name: labels})[early:])
            for name in ("annotator_1", "annotator_2")
        ]
        close_samples(each)
    assert sum(row.n_gold for row in report_on(study).corrected) == 40 - len(blank)
    assert figures(study) == figures(on_time)
    late, prompt = (list_samples(each)[0] for each in (study, on_time))
    assert (late.labelled, late.left, late.is_open) == (prompt.labelled, prompt.left, False)

    for summary in reversed(brought):
        remove_import(study, summary.import_id)
    assert figures(study) == closed


def test_a_late_file_counts_beside_a_sample_that_was_drawn_since(any_study, tmp_path):
    ada, _ = fill(any_study)
    draw(any_study, 40)
    frame = sent(any_study, tmp_path / "sent.csv")
    close_samples(any_study)
    draw(any_study, 100, seed=1)
    label_truly(ada)
    bring(any_study, tmp_path / "back.csv", frame.assign(gold=frame.response))
    used = sum(row.n_gold for row in report_on(any_study).corrected)
    assert 100 < used == count_states(any_study)[State.GOLD]


def test_the_commands_check_the_target_first_and_write_the_file_again(study, cli, tmp_path):
    fill(study)
    (tmp_path / "taken.csv").write_text("labels")
    for target in ("taken.csv", "sample.txt", "nowhere/sample.csv"):
        cli("sample", "draw", "--budget", "20", "--out", target, code=2)
    assert list_samples(study) == []

    assert "annotator_1" in cli("sample", "draw", "--budget", "20", "--out", "one.csv").stdout
    cli("sample", "draw", "--budget", "10", "--out", "two.csv")
    cli("sample", "list", "--out", "all.csv")
    one, two, both = (pd.read_csv(tmp_path / f"{n}.csv")[KEY_COLUMN] for n in ("one", "two", "all"))
    assert (len(one), len(two), list(both)) == (20, 10, [*one, *two])


def test_the_pages_give_the_file_and_take_it_back(study, frame, visit, tmp_path):
    page = visit("Ada", "Sample")
    page.get_by_role("button", name="Label it elsewhere").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="sample.csv").click()
    assert pd.read_csv(download.value.path()).equals(frame)

    frame.assign(gold=frame.response).to_csv(tmp_path / "back.csv", index=False)
    go_to(page, "Import")
    page.locator("input[type=file]").first.set_input_files(tmp_path / "back.csv")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("Added 0 items")).to_be_visible()
    assert count_states(study)[State.GOLD] == 40
