"""Collect from a test server, and read what was stored."""

from db.collecting.requests import Prompt
from db.tables import Item, ItemText
from judgedrift.collecting import runner
from judgedrift.collecting.recipe import CollectionRecipe
from judges.client.address import Address
from judges.running.runner import RunOptions
from tests.support.llm_server import completion
from tests.support.studies import rows


def echo(call, **options):
    return completion(f"About {call.text}", **options)


def numbered(count, **fields):
    return [Prompt(f"Prompt {n}", given_id=str(n), **fields) for n in range(count)]


def recipe(llm, name="tiny", served=None, **fields):
    return CollectionRecipe(name, Address(llm.url, served or name), **fields)


def collect(study, llm, prompts, *, options=None, progress=lambda *_: None, stop=None, **fields):
    options = options or RunOptions()
    return runner.collect(study, recipe(llm, **fields), prompts, options, progress, stop)[0]


def stored(study):
    return list(zip(rows(study, Item), rows(study, ItemText), strict=True))
