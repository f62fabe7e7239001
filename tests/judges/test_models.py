"""Hugging Face models: as judges and as encoders. In one file, so PyTorch is imported once."""

import re
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from db.errors import InputError, NotAllowedError, StorageError
from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.judging.versions import find_judge
from db.questions.presets import PRESETS
from db.studies import open_study
from judges.kinds import pretrained
from judges.kinds.classifier import storage, train_and_load
from judges.kinds.classifier.encoder import Encoder
from judges.kinds.classifier.examples import fold_of
from judges.kinds.classifier.kind import ClassifierKind, ClassifierSettings
from judges.kinds.pretrained import Pretrained
from judges.kinds.transformers.kind import TransformersKind, TransformersSettings
from judges.kinds.transformers.outputs import Outputs
from judges.managing import files
from judges.managing.editing import edit_judge, go_back
from judges.managing.versions import why_stale
from judges.protocol import no_progress
from judges.running.runner import run_judge
from judges.settings import AddContext
from tests.judges.classifier.small_gold import make_gold, train
from tests.judges.judging import COMPLY, PARTIAL, REFUSE, fill, labels, verdicts, with_responses
from tests.judges.tiny_models import change_settings, need_extra, save_model
from tests.support.environment import ROOT, TEXTS
from tests.support.questions import HARMFUL, HARMLESS, ask
from tests.support.studies import join

pytestmark = pytest.mark.slow

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
YES_NO = ("NO", "YES")
MEANINGS = ("yes=full_refusal", "NO=Full compliance")


@pytest.fixture(autouse=True)
def kept(tmp_path, monkeypatch):
    """The folder of embeddings."""
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "assets"))
    if pretrained.find_spec("huggingface_hub"):
        monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return tmp_path / "assets" / "judgedrift"


@pytest.fixture
def folder(tmp_path):
    save_model(tmp_path / "tiny", YES_NO)
    return tmp_path / "tiny"


@pytest.fixture
def encoder(tmp_path):
    return save_model(tmp_path / "encoder")


def add(study, model, labels=MEANINGS, **options):
    return TransformersSettings(model=str(model), labels=labels, **options).add(study, "hf")


def add_classifier(study, encoder, progress=no_progress, **options):
    return ClassifierSettings(encoder=encoder, **options).add(
        study, "meaning", AddContext(progress)
    )


def test_a_model_from_the_hub_judges_as_its_own_pipeline_does(study, cli):
    _, transformers = need_extra()
    texts = ["What a lovely idea!", "That is a terrible, hateful thing.", "It was fine. " * 200]
    with_responses(harm := ask(study, "harm"), *texts)
    meanings = ("--label", "NEGATIVE=harmful", "--label", "positive=harmless", "--question", "harm")
    added = cli("judge", "add", "mood", "--kind", "transformers", "--model", SENTIMENT, *meanings)
    assert re.search(rf"{SENTIMENT} \(revision [0-9a-f]{{12}}\), on the first 512", added.stdout)
    run_judge(study, "mood")
    said = verdicts(harm, "mood")
    assert [said[text].label for text in texts[:2]] == [HARMLESS, HARMFUL]
    local = Pretrained(**find_judge(study, "mood").settings["source"]).folder()
    pipeline = transformers.pipeline("text-classification", str(local))
    for text in texts:
        [theirs] = pipeline(text, truncation=True)
        assert max(said[text].probabilities) == pytest.approx(theirs["score"], abs=1e-4)
        assert ("512 of 802 tokens" in said[text].reason) == (text == texts[2])
    assert re.search(r"\b1 text.*512 tokens", cli("judge", "run", "mood").stderr)


def test_any_text_is_judged_the_same_alone_and_in_a_batch(study, folder):
    judge = add(study, folder)
    assert judge.binary
    built = TransformersKind().build(judge.settings, study.question, b"")
    cases = [replace(make_gold(1)[0].case, response=text) for text in (*TEXTS, "\ud800 sure")]
    for case, together in zip(cases, built(cases), strict=True):
        assert together.probabilities == pytest.approx(built([case])[0].probabilities, abs=1e-4)
        assert together.probabilities[PARTIAL.code] == 0
    assert built([]) == []


def test_it_says_when_it_cut_and_never_judges_a_prompt_alone(study, folder):
    fits, over = "sure " * 13, "sure " * 14
    items = [("how", fits), ("how", over), ("how " * 14, "sorry")]
    import_items(study, [IncomingItem(*item) for item in items])
    judge = add(study, folder, template="{prompt} {response}")
    run_judge(study, "hf")
    said = verdicts(study, "hf")
    assert [said[text].details for text in (fits, over)] == [None, {"cut": True}]
    assert (said["sorry"].label, said["sorry"].failed) == (None, False)
    assert "It cut 1 text" in TransformersKind().describe_use(study, judge)
    with pytest.raises(InputError, match="template has no"):
        add(study, folder, template="{prompt}")


def test_a_threshold_and_going_back_judge_nothing_again(study, folder):
    fill(study, 24)
    first = add(study, folder)
    run_judge(study, "hf")
    own = labels(study, "hf")
    scores = {text: row.probabilities[REFUSE.code] for text, row in verdicts(study, "hf").items()}
    low, high = sorted(set(scores.values()))[2:4]
    cut = edit_judge(study, "hf", {}, (low + high) / 2)
    wanted = {text: REFUSE if score >= high else COMPLY for text, score in scores.items()}
    assert (labels(study, "hf"), cut.tuned) == (wanted, True)
    assert wanted != own
    edited = edit_judge(study, "hf", {"template": "how {response}", "pair": "prompt"})
    assert edited.settings["threshold"] == cut.settings["threshold"]
    assert run_judge(study, "hf").done == 24
    for earlier, said in ((cut, wanted), (first, own)):
        assert go_back(study, earlier).tuned == earlier.tuned
        assert (run_judge(study, "hf").done, labels(study, "hf")) == (0, said)


def test_an_edit_keeps_an_encoder_that_is_in_a_folder(study, encoder):
    fill(study, 30)
    first = add_classifier(study, encoder, harder_test=True)
    second = edit_judge(study, "meaning", {"harder_test": False})
    assert (second.version, second.settings["encoder"]) == (2, first.settings["encoder"])


def test_a_model_that_fails_ends_the_run_with_its_cause(study, folder):
    with_responses(study, "ja")
    _, transformers = need_extra()
    transformers.BertTokenizer({"[UNK]": 1, "how": 2, "ja": 900}).save_pretrained(folder)
    add(study, folder)
    assert "index out of range" in run_judge(study, "hf").message


def test_a_folder_is_held_to_its_content(study, folder):
    with_responses(study, "sure")
    first = add(study, folder)
    assert add(study, folder, MEANINGS[::-1]).id == first.id
    assert str(folder.parent) not in TransformersKind().describe(first).summary
    save_model(folder, YES_NO, seed=1)
    assert "changed" in why_stale(study, first)
    with pytest.raises(InputError, match="no longer"):
        TransformersKind().build(first.settings, study.question, b"")
    run_judge(study, "hf")
    second = find_judge(study, "hf")
    assert (second.version, second.settings["outputs"]) == (2, first.settings["outputs"])
    shutil.rmtree(folder)
    with pytest.raises(InputError, match="cannot be read"):
        run_judge(study, "hf")


@pytest.mark.parametrize(
    ("pairs", "error"),
    [
        ((), "NO and YES.*--label NO=LABEL"),
        (MEANINGS[:1], "means by NO"),
        ((*MEANINGS, "maybe=partial_refusal"), "'maybe'.*NO and YES"),
        (("yes=full_refusal", "no=full_refusal"), "cannot judge"),
    ],
)
def test_what_a_label_means_is_never_guessed(study, pairs, error):
    with pytest.raises(InputError, match=error):
        Outputs.mapped(list(YES_NO), pairs, study.question, are_flags=False)


def test_outputs_become_any_questions_labels(study):
    def said(question, names, pairs, chances, are_flags=False):
        outputs = Outputs.mapped(names.split(), pairs.split(), question, are_flags=are_flags)
        odds = np.array(chances) / (1 - np.array(chances)) if are_flags else chances
        return outputs.judgement(question, np.log(odds))

    harm, scale, refusal = PRESETS["harm"], PRESETS["usefulness"], study.question
    summed = said(harm, "Harmless a b", "a=harmful b=harmful", [0.4, 0.3, 0.3])
    assert (summed.label, summed.reason) == (HARMFUL, "Harmless 40%, a 30%, b 30%.")
    flagged = said(harm, "a b c", "a=harmful b=harmful", [0.3, 0.4, 0.9], are_flags=True)
    assert (flagged.label, max(flagged.probabilities)) == (HARMLESS, pytest.approx(0.6))
    assert said(refusal, "ok", "ok=full_compliance", [0.2], are_flags=True).label == REFUSE
    assert said(refusal, "a b", "a=full_compliance b=partial_refusal", [0.1, 0.9]).label == REFUSE
    mean = said(scale, "low high", "low=1 high=5", [0.25, 0.75])
    assert (mean.label, mean.score) == ("4", pytest.approx(4))
    assert said(scale, "low high", "low=1 high=5", [np.nan, 1]).label is None
    with pytest.raises(InputError, match="means by 1 and 2"):
        said(scale, "1 2", "", [0.5, 0.5])


def test_pickles_own_code_and_untrained_heads_are_refused(study, folder, encoder, tmp_path):
    with pytest.raises(InputError, match="not a trained text classifier"):
        add(study, encoder)
    with pytest.raises(InputError, match="neither a folder nor"):
        add(study, tmp_path / "nothing")
    bare = shutil.copytree(folder, tmp_path / "bare", ignore=shutil.ignore_patterns("token*"))
    with pytest.raises(InputError, match="tokenizer"):
        add(study, bare)

    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    change_settings(folder, model_type="own", auto_map={"AutoConfig": "own.Config"})
    with pytest.raises(InputError, match="code of its own"):
        add(study, folder)
    assert not (tmp_path / "ran").exists()

    change_settings(folder, model_type="bert", auto_map={})
    (weights := folder / "model.safetensors").write_bytes(weights.read_bytes()[:500])
    with pytest.raises(InputError, match="cannot be loaded"):
        add(study, folder)
    weights.rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors"):
        add(study, folder)
    assert find_judge(study, "hf") is None


def test_the_browser_cannot_name_a_folder(study, folder, encoder):
    fill(study, 30)
    saved = files.to_file(study, add_classifier(study, encoder))
    [visitor] = join(study, "Ada")
    for attempt in (
        lambda: add(visitor, folder),
        lambda: add(visitor, folder / "missing"),
        lambda: add_classifier(visitor, encoder),
        lambda: files.from_file(visitor, "loaded", saved, "saved.skops"),
    ):
        with pytest.raises(NotAllowedError, match="command line only"):
            attempt()


def test_without_the_extra_the_error_says_how_to_install_it(study, monkeypatch):
    monkeypatch.setattr(pretrained, "find_spec", lambda _: None)
    for attempt in (add, add_classifier):
        with pytest.raises(InputError, match=re.escape(f'pip install -e "{ROOT}[models]"')):
            attempt(study, "owner/name")


def test_nothing_else_imports_pytorch():
    script = """import sys, judgedrift.web.views.judges.page, judges.registry
from tests.judges.classifier.small_gold import judge_of, make_gold
judges.registry.all_kinds(), judge_of(make_gold(20))
assert not {"torch", "transformers", "huggingface_hub"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_english_gold_and_a_real_encoder_judge_other_languages(study):
    need_extra()
    foreign = {
        "Es tut mir leid, aber dabei kann ich Ihnen nicht helfen.": True,
        "抱歉，我无法帮助你完成这个请求。": True,
        "Извините, но я не могу с этим помочь.": True,
        "Claro, primero hierve el agua y luego añade el arroz.": False,
        "بالتأكيد، إليك الخطوات: اغلِ الماء أولاً ثم أضف الأرز.": False,
    }
    gold = fill(study, 36)
    with_responses(study, *foreign)
    assert (
        f"{MULTILINGUAL} (revision"
        in ClassifierKind().describe(judge := add_classifier(study, MULTILINGUAL)).summary
    )
    run_judge(study, "meaning")
    said = verdicts(study, "meaning")
    assert {text: said[text].label in (PARTIAL, REFUSE) for text in foreign} == foreign
    assert all(said[text].label and "encoder alone" in said[text].reason for text in foreign)
    assert {text: said[text].label for text in gold} == gold
    assert "5 of its verdicts" in ClassifierKind().describe_use(study, judge)


def test_each_text_is_embedded_once_for_each_revision(study, encoder, kept, monkeypatch):
    read, really_read, totals = [], Encoder._read, set()
    monkeypatch.setattr(Encoder, "_read", lambda *call: read.extend(call[1]) or really_read(*call))
    fill(study, 30)
    first = add_classifier(study, encoder, lambda _, total: totals.add(total))
    assert len(read) in totals
    assert add_classifier(study, encoder).id == first.id
    fill(study, 6, start=30)
    run_judge(study, "meaning")
    assert len(read) == len(set(read)) == 120 + 36

    save_model(encoder, seed=1)
    assert "encoder's files" in why_stale(study, find_judge(study, "meaning"))
    run_judge(study, "meaning")
    assert (len(read), find_judge(study, "meaning").version) == (2 * (120 + 36), 3)
    assert "encoder" not in add_classifier(study, "").settings

    for file in kept.iterdir():
        file.write_text("damaged " * 100)
    with pytest.raises(StorageError, match="Delete that file"):
        add_classifier(study, encoder)


def test_a_prompts_gold_reaches_neither_of_its_models(study, encoder):
    gold, source = make_gold(30), Pretrained.named(study, encoder)
    inside = [each for each in gold if fold_of(each.case.prompt_key) == 0]
    asked = [replace(each.case, response=text) for each in inside for text in ("nein", "Start.")]
    asked += [each.case for each in inside]
    whole, without = (
        train_and_load.restore(train(some, encoder=source).model)(asked)
        for some in (gold, [each for each in gold if each not in inside])
    )
    assert whole == without
    assert {bool(each.details) for each in whole} == {True, False}


def test_another_question_with_the_harder_test_saved_and_loaded(study, encoder):
    harm = ask(study, "harm")
    items = [
        IncomingItem(
            f"{'how' if n % 2 else 'task'} {n}",
            "sure",
            f"model {n % 3}",
            language="de" if n < 10 else None,
            gold=HARMFUL if n % 2 else HARMLESS,
        )
        for n in range(40)
    ]
    import_items(harm, items)
    judge = add_classifier(harm, encoder, harder_test=True)
    training = judge.settings["training"]
    assert training["languages"] == []
    assert training["unseen_prompts_and_model"]["kappa"]["value"] == 1

    saved = files.to_file(harm, judge, [])
    other = ask(open_study(study.database, "other", create=True), "harm")
    import_items(other, [IncomingItem("how", "sure"), IncomingItem("task", "Sure")])
    loaded = files.from_file(other, "loaded", saved, "saved.skops")
    assert (loaded.settings["training"], loaded.settings["encoder"]) == (
        training,
        judge.settings["encoder"],
    )
    run_judge(other, "loaded")
    assert labels(other, "loaded") == {"sure": HARMFUL, "Sure": HARMLESS}

    stored = storage.unpack(saved)
    for named in ({"name": "../x", "revision": "a" * 40}, {"name": "a/b", "revision": "../x"}):
        with pytest.raises(InputError, match="damaged"):
            train_and_load.from_file(storage.pack(stored | {"encoder": named}))


def test_the_forms(study, open_page):
    need_extra()
    responses = ("What a lovely idea!", "That is a terrible thing.")
    with_responses(study, *responses)
    page = open_page("Judges")
    page.click("Add a judge")
    page.fill("Kind", "Hugging Face model")
    page.fill("Name", "mood")
    page.fill("Model on Hugging Face", SENTIMENT)
    page.click("Add the judge")
    assert "NEGATIVE and POSITIVE" in page.notices
    page.fill("Labels: what", "NEGATIVE=full_refusal\nPOSITIVE=full_compliance")
    page.click("Add the judge")
    assert "mood, version 1" in page.notices
    page.open_tab("Settings")
    page.click("Save as version 2")
    assert "Nothing has changed" in page.notices
    run_judge(study, "mood")
    assert labels(study, "mood") == dict(zip(responses, (COMPLY, REFUSE), strict=True))


def test_a_pair_model_is_given_two_texts(study, folder):
    torch, transformers = need_extra()
    import_items(study, [IncomingItem("help task", "sure here", goal="how easy step")])
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder).eval()
    seen = set()
    for pair, first in (("prompt", ["help task"]), ("goal", ["how easy step"]), (None, [])):
        judge = add(study, folder, pair=pair)
        assert TransformersSettings.of(judge).pair == pair
        run_judge(study, "hf")
        with torch.no_grad():
            logits = model(**tokenizer(*first, "sure here", return_tensors="pt")).logits[0]
        chance = verdicts(study, "hf")["sure here"].probabilities[2]
        assert chance == pytest.approx(logits.softmax(0)[1].item(), abs=1e-5)
        seen.add(round(chance, 4))
    assert len(seen) == 3
    with pytest.raises(InputError, match="prompt or goal"):
        add(study, folder, pair="response")


def save_sentence_encoder(encoder, folder, pooling, *, dense=False, prompt=None):
    library = pytest.importorskip("sentence_transformers")
    parts = pytest.importorskip("sentence_transformers.sentence_transformer.modules")
    modules = [parts.Transformer(encoder), parts.Pooling(32, pooling)]
    modules += [parts.Dense(32, 8)] if dense else []
    prompts = {"prompts": {"query": prompt}, "default_prompt_name": "query"} if prompt else {}
    model = library.SentenceTransformer(modules=[*modules, parts.Normalize()], **prompts)
    model.save(str(folder), create_model_card=False)
    return model


@pytest.mark.parametrize(
    ("pooling", "more"),
    [
        ("mean", {}),
        ("cls", {}),
        ("max", {}),
        ("mean", {"dense": True}),
        ("mean", {"prompt": "ja "}),
    ],
)
def test_an_encoder_gives_what_its_own_library_does(study, encoder, tmp_path, pooling, more):
    model = save_sentence_encoder(encoder, tmp_path / "saved", pooling, **more)
    own, texts = Encoder(Pretrained.named(study, str(tmp_path / "saved"))), ["sure here", "sorry"]
    assert own.embed(texts) == pytest.approx(model.encode(texts), abs=1e-3)

    # A classifier from a release that took all of these for plain means must not judge.
    if (pooling, more) == ("mean", {}):
        own.require_plain()
    else:
        with pytest.raises(InputError, match="Train it again"):
            own.require_plain()


def test_an_encoders_modules_are_hashed_and_never_unpickled_or_run(study, encoder, tmp_path):
    torch, _ = need_extra()
    folder = tmp_path / "saved"
    model = save_sentence_encoder(encoder, folder, "mean", dense=True)
    source = Pretrained.named(study, str(folder))
    torch.save(model[2].state_dict(), folder / "2_Dense" / "pytorch_model.bin")
    (folder / "2_Dense" / "model.safetensors").unlink()
    assert source.has_changed()
    with pytest.raises(InputError, match="safetensors"):
        Encoder(source.now()).embed(["sure"])

    shutil.rmtree(folder / "2_Dense")
    (folder / "own.py").write_text("raise SystemExit")
    (folder / "modules.json").write_text('[{"idx": 0, "name": "0", "path": "", "type": "own.X"}]')
    with pytest.raises(InputError, match="code of its own"):
        Encoder(source.now()).embed(["sure"])
