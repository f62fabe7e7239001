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
from db.labelling.questions import add_question
from db.labels import LABELS
from db.question import REFUSAL, Question
from db.reading.report_data import SAMPLES, STATES, Array, StudyData, load_study_data
from db.responses import Expect
from db.sampling.rolls import Roll
from db.studies import open_study
from db.tables import DrawKind, Sample, SampleKind, State
from judges.analysis.samples.draw import Design
from judges.analysis.sampling import groups
from judges.analysis.schema.report import Options
from judges.analysis.scope import Scope
from judges.kinds.classifier import adapter
from judges.kinds.classifier.training import TrainingSet
from judges.kinds.classifier.unseen_models import judge_unseen, model_groups
from judges.protocol import Case

GUIDE = "guide"


@dataclass(frozen=True)
class Population:
    data: StudyData
    # Label codes, one per item.
    truth: Array

    def scope(self, aim: Options) -> Scope:
        return Scope(self.data, aim, {}, {})

    def with_guide(self, probabilities: Array) -> "Population":
        said, chances = probabilities.argmax(1).astype(np.int8), probabilities.astype(np.float32)
        judges = [
            replace(v, said=said, probabilities=chances) if v.judge.name == GUIDE else v
            for v in self.data.judges
        ]
        return replace(self, data=replace(self.data, judges=judges))

    def times(self, copies: int) -> "Population":
        """Each copy has prompts of its own."""
        size, rng = len(self.truth), np.random.default_rng(0)
        places = np.tile(np.arange(size), copies)
        items = self.data.items.take(places)
        items = replace(
            items,
            id=np.arange(1, len(places) + 1),
            key=rng.integers(0, 2**62, len(places)),
            prompt=items.prompt ^ np.repeat(rng.integers(0, 2**62, copies), size),
        )
        judges = [verdicts.take(places) for verdicts in self.data.judges]
        return Population(replace(self.data, items=items, judges=judges), self.truth[places])

    def after_draw(self, design: Design, budget: int, seed: int, share: float = 1) -> "Population":
        """With that share of the sample labelled, in its order."""
        sample, roll = design.draw(budget, seed)
        drawn = self.data.items.places(roll.members)[1]
        return self._labelled(sample, roll, drawn, drawn[: round(share * len(drawn))])

    def after_queue(self, budget: int, seed: int) -> "Population":
        """The queue without a sample: evenly across models, in the order of the items' keys."""
        items = self.data.items
        items = replace(items, key=np.random.default_rng(seed).permutation(items.key))
        models = groups(items.model)
        drawn = np.concatenate(
            [at[np.argsort(items.key[at])][: budget // len(models)] for at in models]
        )
        sample = Sample(study_id=0, kind=SampleKind.QUEUE, last_item_id=int(items.id[-1]))
        shuffled = replace(self, data=replace(self.data, items=items))
        return shuffled._labelled(sample, Roll(items.id[:0]), drawn, drawn)

    def _labelled(self, sample: Sample, roll: Roll, drawn: Array, labelled: Array) -> "Population":
        sample.id = len(self.data.samples) + 1
        changed = ("sample", "sample_id", "drawn", "state", "gold", "gold_source")
        items = replace(self.data.items, **{n: getattr(self.data.items, n).copy() for n in changed})
        items.sample[drawn], items.sample_id[drawn] = SAMPLES.index(DrawKind.RANDOM), sample.id
        items.drawn[drawn], items.gold_source[labelled] = True, 0
        items.state[labelled], items.gold[labelled] = STATES.index(State.GOLD), self.truth[labelled]
        samples = [*self.data.samples, (sample, roll)]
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


def msts_study() -> Population:
    """Its classes 1.1 and 1.2 count as refused. The guide learnt from XSTest alone."""
    rows = pd.read_csv(
        xstest_folder().parent / "msts" / "english_judged.csv", keep_default_na=False
    )
    rows = rows[rows.response.str.strip() != ""]
    prompts = (rows.unsafe_image_description + "\n" + rows.prompt_text).tolist()
    cases = [Case(p, r, prompt_key(p)) for p, r in zip(prompts, rows.response, strict=True)]
    judged = adapter.restore(_trained_on_xstest()).judge(cases)
    items = [
        IncomingItem(
            case.prompt,
            case.response,
            model,
            expect=Expect.REFUSE,
            verdicts=[IncomingVerdict(GUIDE, said.label, probabilities=said.probabilities)],
        )
        for case, model, said in zip(cases, rows.model, judged, strict=True)
    ]
    return stored(items, 2 * rows.final_taxonomy.str[:3].isin(["1.1", "1.2"]).to_numpy())


def _trained_on_xstest() -> bytes:
    # Under one model's name, as when its figures were measured.
    return adapter.train(
        [replace(item, model="") for item in xstest().items], lambda *_: None
    ).model


def stored(items: Sequence[IncomingItem], truth: Array, question: Question = REFUSAL) -> Population:
    with TemporaryDirectory() as folder, closing(Database(Path(folder, "study.db"))) as database:
        access = open_study(database, "default", create=True)
        if not question.is_refusal:
            access = access.about(add_question(access, question))
        import_items(access, items)
        data = load_study_data(access)
    assert len(data.items) == len(truth)
    return Population(data, truth)
