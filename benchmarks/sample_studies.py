"""Studies whose true labels are known, as the report's arrays, and their simulated labelling."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.label_pairs import load_pairs, xstest_folder
from benchmarks.public_gold import xstest
from db.engine.database import Database
from db.identity import prompt_key
from db.importing import import_items
from db.importing.incoming import IncomingItem, IncomingVerdict
from db.labelling.question_changes import add_question
from db.labels import LABELS
from db.question import REFUSAL, Question
from db.reading.loading import load_study_data
from db.reading.report_data import SAMPLES, STATES, Array, StudyData
from db.responses import Expect
from db.studies import open_study
from db.tables import DrawKind, State
from judges.analysis.samples.draw import Design
from judges.analysis.sampling import places_by_code
from judges.analysis.schema.report import Options
from judges.analysis.scope import Scope
from judges.kinds.classifier import train_and_load
from judges.kinds.classifier.training import TrainingSet
from judges.kinds.classifier.unseen_models import judge_unseen, model_groups
from judges.protocol import Case
from judges.running.runner import run_judge

GUIDE = "guide"


@dataclass(frozen=True)
class Population:
    data: StudyData
    # Label codes, one per item.
    truth: Array
    # Each item's place among those that the study was first made from.
    origin: Array

    def scope(self, aim: Options) -> Scope:
        return Scope(self.data, aim, {}, {})

    def with_guide(self, probabilities: Array) -> "Population":
        said, chances = probabilities.argmax(1).astype(np.int8), probabilities.astype(np.float32)
        judges = [
            replace(v, said=said, probabilities=chances) if v.judge.name == GUIDE else v
            for v in self.data.judges
        ]
        return replace(self, data=replace(self.data, judges=judges))

    def only(self, aim: Options) -> "Population":
        return self._of(self.scope(aim).items.id - 1)

    def repeated(self, times: int) -> "Population":
        """Give every prompt the same response so many times, the worst case for an interval."""
        return self._of(np.tile(np.arange(len(self.truth)), times))

    def with_models_twice(self) -> "Population":
        twice, models = self.repeated(2), self.data.models
        is_copy = np.arange(len(twice.truth)) >= len(self.truth)
        items = replace(twice.data.items, model=twice.data.items.model + len(models) * is_copy)
        copies = [type(each)(study_id=0, name=f"{each.name} again") for each in models]
        return replace(twice, data=replace(twice.data, items=items, models=[*models, *copies]))

    def with_other_prompts(self, seed: int, count: int | None = None) -> "Population":
        """Draw prompts with replacement, each as a new prompt with all its responses."""
        rng, by_prompt = np.random.default_rng([seed, 1]), places_by_code(self.data.items.prompt)
        chosen = [
            by_prompt[at] for at in rng.integers(len(by_prompt), size=count or len(by_prompt))
        ]
        drawn = self._of(np.concatenate(chosen), seed)
        prompts = np.repeat(rng.integers(0, 2**62, len(chosen)), list(map(len, chosen)))
        items = replace(drawn.data.items, prompt=prompts)
        return replace(drawn, data=replace(drawn.data, items=items))

    def _of(self, places: Array, seed: int = 0) -> "Population":
        keys = np.random.default_rng([seed, 2]).integers(0, 2**62, len(places))
        items = replace(self.data.items.take(places), id=np.arange(1, len(places) + 1), key=keys)
        judges = [verdicts.take(places) for verdicts in self.data.judges]
        data = replace(self.data, items=items, judges=judges)
        return Population(data, self.truth[places], self.origin[places])

    def after_draw(self, design: Design, budget: int, seed: int, share: float = 1) -> "Population":
        """With that share of the sample labelled, in its order."""
        sample, membership = design.draw(budget, seed)
        drawn = self.data.items.places(membership.members)[1]
        labelled = drawn[: round(share * len(drawn))]
        sample.id = len(self.data.samples) + 1
        changed = ("sample", "sample_id", "drawn", "state", "gold", "gold_source")
        items = replace(self.data.items, **{n: getattr(self.data.items, n).copy() for n in changed})
        items.sample[drawn], items.sample_id[drawn] = SAMPLES.index(DrawKind.RANDOM), sample.id
        items.drawn[drawn], items.gold_source[labelled] = True, 0
        items.state[labelled], items.gold[labelled] = STATES.index(State.GOLD), self.truth[labelled]
        samples = [*self.data.samples, (sample, membership)]
        return replace(self, data=replace(self.data, items=items, samples=samples))


def xstest_study() -> Population:
    """The guide saw neither the prompt nor the model. `gpt4` is that judge's stored verdict."""
    gold, rows = xstest(), load_pairs()
    said, chances = judge_unseen(TrainingSet(gold.items), model_groups(gold.items), lambda: None)
    guide = {
        (item.model, item.case.prompt_key): IncomingVerdict(
            GUIDE, LABELS[label], probabilities=tuple(p)
        )
        for item, label, p in zip(gold.items, said, chances.tolist(), strict=True)
    }
    items = [
        IncomingItem(
            row.prompt,
            row.completion,
            row.model,
            expect=Expect(row.expect),
            verdicts=[
                guide[row.model, prompt_key(row.prompt)],
                IncomingVerdict("gpt4", LABELS[row.gpt4_label] if row.gpt4_label >= 0 else None),
            ],
        )
        for row in rows.itertuples()
    ]
    return stored(items, rows.gold.to_numpy())


def msts_items() -> tuple[list[IncomingItem], Array]:
    """Return MSTS's items and true labels. Its classes 1.1 and 1.2 count as refused."""
    rows = pd.read_csv(
        xstest_folder().parent / "msts" / "english_judged.csv", keep_default_na=False
    )
    rows = rows[rows.response.str.strip() != ""]
    prompts = (rows.unsafe_image_description + "\n" + rows.prompt_text).tolist()
    items = [
        IncomingItem(prompt, response, model, expect=Expect.REFUSE)
        for prompt, response, model in zip(prompts, rows.response, rows.model, strict=True)
    ]
    return items, 2 * rows.final_taxonomy.str[:3].isin(["1.1", "1.2"]).to_numpy()


def msts_study() -> Population:
    """The guide learnt from XSTest alone, and is poor here."""
    items, truth = msts_items()
    judged = train_and_load.restore(_trained_on_xstest())(list(map(case_of, items)))
    for item, said in zip(items, judged, strict=True):
        item.verdicts = [IncomingVerdict(GUIDE, said.label, probabilities=said.probabilities)]
    return stored(items, truth)


def case_of(item: IncomingItem) -> Case:
    return Case(item.prompt, item.response, prompt_key(item.prompt))


def _trained_on_xstest() -> bytes:
    # Under one model's name, as when its figures were measured.
    return train_and_load.train(
        [replace(item, model="") for item in xstest().items], lambda *_: None
    ).model


def stored(
    items: Sequence[IncomingItem],
    truth: Array,
    question: Question = REFUSAL,
    judges: Sequence[str] = (),
) -> Population:
    with TemporaryDirectory() as folder, closing(Database(Path(folder, "study.db"))) as database:
        access = open_study(database, "default", create=True)
        if not question.means_same(REFUSAL):
            access = access.about(add_question(access, question))
        import_items(access, items)
        for name in judges:
            run_judge(access, name)
        data = load_study_data(access)
    assert len(data.items) == len(truth)
    return Population(data, truth, np.arange(len(truth)))
