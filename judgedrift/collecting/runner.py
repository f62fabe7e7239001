"""Run a collection: in this process for the command, or in one of its own for the page."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict
from typing import Any

from db.access import Access
from db.collecting.calls import open_requests, save_responses
from db.collecting.finishing import add_responses
from db.collecting.plans import check_unmixed, get_collection, give_up_open_calls, plan_calls
from db.collecting.requests import Prompt
from db.errors import InputError
from db.importing import ImportSummary
from db.runs import claim_run, record_progress
from db.tables import Run, RunKind, RunState
from judgedrift.collecting.recipe import CollectionRecipe
from judges.client.address import Address
from judges.client.keys import require_own_endpoint
from judges.protocol import Progress, RunError, StoppedError
from judges.running import background
from judges.running.lifecycle import ClaimedRun, Tell, tell_nobody
from judges.running.runner import RunOptions

MOST_CALLS = 1_000_000


class Collector(ClaimedRun):
    """Makes a model's open calls, in the given sets or in all, and adds the items."""

    def __init__(
        self,
        access: Access,
        run: Run,
        sets: Sequence[str] | None,
        options: RunOptions,
        stop: threading.Event | None,
    ) -> None:
        super().__init__(access, run, stop)
        self.model, self.sets = run.name, sets
        self._options = options
        self.added: list[ImportSummary] = []

    def _work(self, progress: Progress) -> None:
        run = self._run
        try:
            self._ask_all(progress)
        except RunError:
            self._add_items()
            raise
        self._add_items()
        if run.done < (run.total or 0):
            raise StoppedError

    def _ask_all(self, progress: Progress) -> None:
        from judgedrift.collecting.asking import ask_all  # The client takes a second to import.

        access, run, options = self._access, self._run, self._options
        collection = get_collection(access, self.model)
        run.total, requests = open_requests(access, collection.id, self.sets)
        run.message = "Asking"
        progress(0, run.total)
        calling = self._calling(options.concurrency, options.timeout)
        with closing(ask_all(collection, requests, calling)) as batches:
            for results in batches:
                save_responses(access, results, run.id)
                self._resume("Asking")
                run.done += len(results)
                run.failed += sum(isinstance(result, str) for _, result in results)
                progress(run.done, run.total)

    def _add_items(self) -> None:
        self._run.message = "Adding the items"
        self.added = add_responses(self._access, self.model)


def plan(
    access: Access, recipe: CollectionRecipe, prompts: Sequence[Prompt]
) -> tuple[Run, list[str]]:
    """Claim the model's run and store its calls. Returns the run, and the names of the sets."""
    if len(prompts) * recipe.samples > MOST_CALLS:
        raise InputError(
            f"That makes more than {MOST_CALLS:,} calls. Collect the prompts in parts."
        )
    own = [turn for prompt in prompts for turn in prompt.turns or () if turn["role"] == "system"]
    if own and (recipe.system_prompt or "").strip():
        raise InputError(
            "Some of the conversations have a system turn of their own, so a system prompt cannot "
            "be added. Leave it out, or take those turns out of the prompts."
        )
    require_own_endpoint(access, recipe.address)
    recipe.address.read_key()
    collection = recipe.collection(access)
    check_unmixed(access, collection)
    run = claim_run(access, collection.model, RunKind.COLLECTION)
    try:
        return run, plan_calls(access, collection, prompts, recipe.samples)
    except BaseException:
        _release(access, run)
        raise


def collect(
    access: Access,
    recipe: CollectionRecipe,
    prompts: Sequence[Prompt],
    options: RunOptions,
    progress: Progress,
    stop: threading.Event | None = None,
    tell: Tell = tell_nobody,
) -> tuple[Run, Collector]:
    """Collect responses to the prompts in this process.

    It raises if the collection cannot start. If it ends early, the returned run says why.
    """
    collector = Collector(access, *plan(access, recipe, prompts), options, stop)
    collector.tell = tell
    with collector.watched():
        return collector.carry_out(progress), collector


def start(
    access: Access, recipe: CollectionRecipe, prompts: Sequence[Prompt], options: RunOptions
) -> None:
    _launch(access, *plan(access, recipe, prompts), options)


def resume(access: Access, model: str, options: RunOptions) -> None:
    Address.from_settings(get_collection(access, model).address).read_key()
    _launch(access, claim_run(access, model, RunKind.COLLECTION), None, options)


def give_up(access: Access, model: str) -> None:
    """Keep what has arrived, and ask no more. The other prompts stay as gaps."""
    run = claim_run(access, model, RunKind.COLLECTION)
    try:
        add_responses(access, model)
        give_up_open_calls(access, model)
    finally:
        _release(access, run)


def main() -> None:
    """Run a collection in the background process that `_launch` starts."""

    def collector(
        access: Access, run: Run, given: Mapping[str, Any], stop: threading.Event
    ) -> Collector:
        return Collector(access, run, given["sets"], RunOptions(**given["options"]), stop)

    background.carry_out(collector)


def _launch(access: Access, run: Run, sets: list[str] | None, options: RunOptions) -> None:
    background.launch(access, [run], __name__, {"sets": sets, "options": asdict(options)})


def _release(access: Access, run: Run) -> None:
    run.state, run.message = RunState.FINISHED, ""
    record_progress(access, run)
