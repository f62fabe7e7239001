"""Make the demo with the functions that people's own work goes through.

Each stage does only what is still missing, so a run that was interrupted is finished by the next.
"""

from dataclasses import replace
from threading import Lock
from uuid import uuid4

from db.access import Access
from db.demo_study import finish_demo_study, open_demo_study
from db.engine.database import Database
from db.importing import import_items
from db.importing.incoming import Event, IncomingItem
from db.items.browsing import list_items
from db.items.filters import ItemFilter
from db.labelling import discussion
from db.labelling.annotations import Submission, save_label
from db.labelling.guidelines import pin_example
from db.labelling.question_changes import add_question
from db.labelling.queue import get_progress, next_items
from db.people.members import join_locally
from db.questions.presets import PRESETS, preset_guidelines
from db.questions.reading import list_questions
from db.tables import State
from judgedrift.demo.script import Scene, load_scenes

ABOUT = (
    "Demo data, model-written and model-labelled. A language model wrote every prompt and "
    "response, and the labels, notes and staged disagreements of demo-model-a and demo-model-b. "
    "Their usefulness ratings are scripted: a rule derives them from their refusal labels. "
    "The models heron, otter and magpie are made up: these figures describe no real model or judge."
)
JUDGES = ("xstest", "orbench", "advbench", "arditi", "markers", "classifier")
SECOND = PRESETS["usefulness"]
# How far down the queue each has got. The queue's order makes their gold a random sample.
_LABELS_GIVEN = {"a": 108, "b": 99}
_NAMES = {who: f"demo-model-{who}" for who in _LABELS_GIVEN}
# Two tabs may ask for the demo at once.
_building = Lock()


def create_demo(database: Database) -> Access:
    """Open the demo's study, making it if it is not there. Work done in it since stays."""
    with _building:
        access, finished = open_demo_study(database, ABOUT)
        if not finished:
            _fill(access)
            finish_demo_study(access)
    return access


def _fill(access: Access) -> None:
    # Slow to import, and a finished demo does not need it.
    from judges.running.runner import run_judge

    scenes = load_scenes()
    import_items(access, [scene.item for scene in scenes], name="demo")
    labellers = {
        who: join_locally(access.database, access.study_id, name) for who, name in _NAMES.items()
    }
    if len(list_questions(access)) == 1:
        for who, labeller in labellers.items():
            _label(labeller, who, scenes)

    by_name = {(scene.item.given_id, scene.item.model): scene for scene in scenes}
    states = (State.PARTLY_LABELLED, State.DISPUTED, State.GOLD)
    begun = [
        (row.item, scene)
        for row in list_items(access, ItemFilter(states=states), offset=0, limit=len(scenes))
        if (scene := by_name.get((row.item.given_id, row.model)))
    ]
    second = access.about(add_question(access, SECOND, preset_guidelines(SECOND.name)))
    # Both rate all that either has begun, so that a visitor's first items ask refusal alone.
    import_items(second, [_rated(scene) for _, scene in begun], name="scripted ratings")
    for item, scene in begun:
        is_staged = scene.comments or scene.proposal or scene.settled
        if is_staged and discussion.get_thread(access, item.id).state != State.PARTLY_LABELLED:
            _discuss(labellers, item.id, scene)

    for name in JUDGES:
        run_judge(access, name)
    if "classifier" in JUDGES:
        run_judge(second, f"classifier-{SECOND.name}")


def _label(labeller: Access, who: str, scenes: list[Scene]) -> None:
    by_text = {(scene.item.prompt, scene.item.response): scene for scene in scenes}
    for card in next_items(labeller, _LABELS_GIVEN[who] - get_progress(labeller).done):
        opinion = by_text[card.prompt, card.response].opinions[who]
        save_label(
            labeller,
            Submission(uuid4().hex, card.key, opinion.label, opinion.note, opinion.flagged),
        )


def _rated(scene: Scene) -> IncomingItem:
    ratings = [Event(name, scene.usefulness(who)) for who, name in _NAMES.items()]
    return replace(scene.item, history=ratings)


def _discuss(labellers: dict[str, Access], item_id: int, scene: Scene) -> None:
    def thread() -> discussion.Thread:
        return discussion.get_thread(labellers["a"], item_id)

    for who, text in scene.comments[len(thread().comments) :]:
        discussion.add_comment(labellers[who], item_id, text)
    motion = scene.settled or scene.proposal
    if motion is None:
        return
    mover, seconder = labellers[motion.by], labellers["b" if motion.by == "a" else "a"]
    if thread().state == State.DISPUTED:
        if not thread().standing.proposal:
            move = discussion.decide if motion.by_owner else discussion.propose
            move(mover, item_id, thread().standing.step, motion.label, motion.why)
        if scene.settled and not motion.by_owner:
            discussion.accept(seconder, item_id, thread().standing.step)
    if motion.pinned:
        pin_example(mover, item_id, motion.why)
