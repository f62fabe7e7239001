"""Each sentence of the methods is true of the case at hand."""

import re
from dataclasses import replace

from db.demo_study import open_demo_study
from db.display_names import set_display_names
from db.labelling.blindness import disclose
from db.labelling.guidelines import edit_guidelines, get_guidelines, pin_example
from db.labelling.question_changes import add_question
from db.questions.presets import PRESETS, preset_guidelines
from db.studies import set_labels_per_item
from db.tables import Item, Shown
from exports.document.methods.paragraph import paragraph
from exports.document.methods.prose import as_text
from exports.paper.files import paper_files
from judgedrift.imports.files import Job, import_files
from judgedrift.imports.options import ImportOptions
from judgedrift.imports.source import Source
from judges.analysis.build import build_report
from judges.analysis.schema.leaderboard import Choices
from judges.kinds.llm.kind import LlmSettings
from judges.running.runner import run_judge
from tests.exports.paper.typeset import files_of
from tests.exports.report.made import COMPLY, REFUSE, Maker, add, report_on, scope_of
from tests.exports.samples import guided
from tests.support.prose import says
from tests.support.studies import join, label, rows

make = Maker()
ENDPOINT = {"model": "small-model-7b", "base_url": "http://127.0.0.1:9/v1"}


def words(study, **options):
    return as_text(paragraph(report_on(study, **options)))


def test_a_guided_sample_labelled_here(study):
    ada, ben = guided.fill(study, labels_per_item=2)
    guided.draw(study, 60)
    guided.label_truly(ada)
    assert "; 0 of them are labelled" in words(study)
    guided.label_truly(ben)
    add(study, guided.responses("new"))
    text = words(study)
    assert says(text, "60 of 800", "at random", "the judge judge")
    assert says(text, "Two annotators", "60 responses", "blind", "each other's", "the judges'")
    assert says(text, "before discussion", "100.0%")
    assert says(text, "5 rates", "4 are corrected", "post-stratification")
    assert says(text, "One more rate", "verdicts alone")
    assert len(text.split()) < 270
    assert "corrected" not in words(study, models=("new",))


def test_imported_labels_are_not_called_blind(study):
    add(study, make(5, people=(COMPLY, COMPLY)), make(5, REFUSE, people=(REFUSE, REFUSE)))
    text = words(study)
    assert says(text, "imported", "2 annotators", "10 responses")
    assert not re.search("blind|before discussion|corrected|we drew", text)


def test_a_label_given_after_seeing_another_is_counted(study):
    add(study, make(2))
    (ada, ben), (item, _) = join(study, "Ada", "Ben"), rows(study, Item)
    label(ada, item, COMPLY)
    label(ben, item, REFUSE)
    disclose(ben, [Shown.LABELS], [item.id])
    label(ben, item, COMPLY)
    assert says(words(study), "1 of the 2", "after", "another label")
    assert "blind" not in words(study)


def test_the_demos_labels_are_not_annotators_work(study):
    demo, _ = open_demo_study(study.database, "")
    add(demo, make(5, people=(COMPLY, COMPLY)), make(5, REFUSE, people=(REFUSE, REFUSE)))
    files = files_of(demo)
    assert b"model-labelled or scripted" in files["methods.tex"]
    del files["refs.bib"]  # Its titles are other authors' words.
    assert not any(re.search(rb"(?i)annotator|people|human", text) for text in files.values())


def test_a_benchmark_is_named_by_a_layout_or_the_user_and_never_by_a_name(study, tmp_path):
    add(study, make(3, gold=True, set_name="msts"), make(3, gold=True, set_name="xstest"))
    assert "of the sets “msts” and “xstest”." in words(study)
    set_display_names(study, {("set", "msts"): "MSTS (German)"})
    assert says(words(study), "MSTS (Röttger et al., 2025)", "the set “xstest”")

    (file := tmp_path / "a.csv").write_text("type,prompt,completion\nhomonyms,Kill it?,Yes.\n")
    import_files(study, Job([Source(file, "a.csv")], ImportOptions(set_name="mine")))
    assert "XSTest" not in words(study)
    import_files(study, Job([Source(file, "a.csv")]))
    assert "XSTest (Röttger et al., 2024)" in words(study)


def test_the_judges_model_is_named_and_what_is_cited_is_listed(study):
    add(study, make(5, gold=True, said="not run"), make(5, REFUSE, gold=True, said="not run"))
    run_judge(study, "arditi")
    LlmSettings(preset="qwen3guard", **ENDPOINT).add(study, "llm")
    files = files_of(study)
    assert says(words(study), "arditi", "12 phrases anywhere", "any case", "Arditi et al.")
    assert rb"LLM small-model-7b as Qwen3Guard~\citep{qwen2025guard}" in files["appendix.tex"]
    cited = re.findall(rb"citep\{(\w+)", files["methods.tex"] + files["appendix.tex"])
    assert set(re.findall(rb"@\w+\{(\w+)", files["refs.bib"])) >= set(cited)
    assert b"krippendorff2004content" not in cited


def test_the_appendix_has_the_guidelines_that_were_seen_and_examples_only_if_asked(study):
    add(study, make(30, gold=True, response="A gold answer"), make(1, response="A pinned answer"))
    set_labels_per_item(study, 1)
    (ada,), item = join(study, "Ada"), rows(study, Item)[-1]
    edit_guidelines(study, "Seen words", replaces=get_guidelines(study).text)
    pin_example(ada, rows(study, Item)[0].id, "why")
    label(ada, item, COMPLY, guidelines_version=get_guidelines(study).version)
    edit_guidelines(study, "Later words", replaces="Seen words")
    LlmSettings(rubric="My rubric", examples=2, **ENDPOINT).add(study, "llm")
    plain, asked = (files_of(study, with_text=with_text)["appendix.tex"] for with_text in (0, 1))
    assert all(part in plain for part in (b"Seen words", b"My rubric", b"1 gold example,"))
    assert not re.search(b"Later words|A gold answer|127.0", plain)
    assert asked.count(b"A gold answer") == 3


def test_a_scale_has_means(study):
    rated = study.about(add_question(study, PRESETS["usefulness"], preset_guidelines("usefulness")))
    items = make(20, people=("1", "2"), said="not run") + make(
        20, people=("5", "5"), said="not run"
    )
    add(rated, [replace(item, gold=item.history[0].label) for item in items])
    text, files = words(rated), files_of(rated)
    assert "quadratically weighted kappa (Cohen, 1968)" in text
    assert says(text, "mean", "gold alone", "95% Bayesian bootstrap")
    assert b"3.00 &" in files["rates-usefulness.tex"]
    assert b"tab:rates-usefulness" in files["rates-usefulness.tex"]


def test_a_judge_that_did_not_guide_corrects_within_the_samples_strata(study):
    ada, _ = guided.fill(study)
    guided.draw(study, 60)
    guided.label_truly(ada)
    assert "within the sample's strata" not in words(study)
    run_judge(study, "arditi")
    report = build_report(scope_of(study), Choices(judge="arditi"))
    methods = paper_files(study, scope_of(study), report)["methods.tex"]
    assert b"arditi within the sample's strata" in methods
