"""The routes that the labelling card calls. Its scripts are in `static/`.

They bypass Streamlit's reruns, so that a label neither waits nor lands on the wrong item.
"""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from hashlib import blake2b
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from db.access import Access
from db.errors import InputError, JudgedriftError, NotAllowedError
from db.formatting import counted
from db.labelling import annotations, own_work, queue
from db.labelling.annotator_languages import own_languages
from db.labelling.cards import Card, step_content
from db.labelling.disputes import has_open_disputes
from db.labelling.guidelines import get_guidelines, practice_examples
from db.people.members import get_name, local_access
from db.question import REFUSAL, Question
from db.questions.defining import LONGEST_LABEL
from db.questions.reading import find_question, list_questions
from db.steps import own_words, step_title
from db.studies import get_study
from db.tables import Guidelines
from judgedrift.web.server import served
from judgedrift.web.server.requests import read_body, status_of
from judgedrift.web.server.sign_in import SIGNED_OUT, signed_in
from judgedrift.web.widgets.markup import (
    guidelines_html,
    label_keys,
    label_style,
    label_words,
    render_markdown,
)
from judgedrift.web.widgets.steps_view import each_step_html

LONGEST_NOTE = 5000
# A longer result of a tool is fetched when it is opened, so that a long run is quick to reach.
_LONGEST_RESULT_SENT = 1000

# JavaScript's numbers cannot hold a key, so it travels as hexadecimal text.
Key = Annotated[
    str, Field(pattern=r"^[0-7][0-9a-f]{15}$"), AfterValidator(lambda key: int(key, 16))
]
Note = Annotated[str, Field(max_length=LONGEST_NOTE)]
Word = Annotated[str, Field(max_length=LONGEST_LABEL)]
Token = Annotated[str, Field(pattern=r"^[\w-]{1,64}$")]


class Caller(BaseModel):
    study: Token
    person: str


class Reader(Caller):
    # A hash of the questions that the card has, so that they are sent only when they change.
    stamp: Word


class NextItems(Reader):
    count: int = Field(ge=0, le=50)
    have: list[Key] = Field(max_length=5000)


class Release(Caller):
    keys: list[Key] = Field(max_length=5000)


class SaveLabel(Caller):
    operation: Token
    key: Key
    # Unsent labels that the first release stored in a browser name no question.
    question: Word = REFUSAL.name
    label: Word
    note: Note = ""
    flagged: bool = False
    replaces: Token | None = None
    guidelines_version: int | None = Field(default=None, ge=1)
    seconds: float | None = Field(default=None, ge=0, allow_inf_nan=False)


class SkipItem(Caller):
    key: Key
    note: Note = ""
    flagged: bool = False


class ReadStep(Caller):
    key: Key
    number: int


class OwnWork(Reader):
    search: Note = ""
    question: Word = REFUSAL.name
    label: Word | None = None
    flagged: bool = False
    skipped: bool = False
    offset: int = Field(default=0, ge=0, lt=2**31)


def _next_items(access: Access, body: NextItems) -> dict[str, Any]:
    have = [int(key) for key in body.have]
    reply = {
        "items": [_card(card) for card in queue.next_items(access, body.count, have)],
        "unwanted": [_hex(key) for key in queue.no_longer_wanted(access, have)],
    }
    return reply | _questions(access, body)


def _release(access: Access, body: Release) -> dict[str, Any]:
    queue.release_items(access, [int(key) for key in body.keys])
    return {}


def _progress(access: Access, _body: Caller) -> dict[str, Any]:
    return asdict(queue.get_progress(access)) | {
        "awaiting": queue.count_awaiting_others(access),
        "has_disputes": any(has_open_disputes(access.about(q)) for q in list_questions(access)),
    }


def _samples(access: Access, _body: Caller) -> dict[str, Any]:
    study = get_study(access)
    return {
        "open": queue.served_samples(access),
        "languages": own_languages(access) or [],
        "limits": [study.queue_cap, study.labels_per_item],
    }


def _save_label(access: Access, body: SaveLabel) -> dict[str, Any]:
    fields = {name: value for name, value in body if name not in Caller.model_fields}
    return asdict(annotations.save_label(access, annotations.Submission(**fields)))


def _skip(access: Access, body: SkipItem) -> dict[str, Any]:
    return asdict(annotations.skip_item(access, int(body.key), body.note, flagged=body.flagged))


def _own_work(access: Access, body: OwnWork) -> dict[str, Any]:
    if body.skipped:
        cards = own_work.list_own_skips(access, search=body.search, offset=body.offset)
    else:
        about = access.about(find_question(access, body.question))
        cards = own_work.list_own_labels(
            about, search=body.search, label=body.label, flagged=body.flagged, offset=body.offset
        )
    reply = {"items": [_card(card) for card in cards], "more": len(cards) == own_work.PAGE_SIZE}
    return reply | _questions(access, body)


def _questions(access: Access, body: Reader) -> dict[str, Any]:
    """Return the study's questions if the card's are out of date.

    Call it after reading the items, so that every question that they ask is there.
    """
    questions = [(q, get_guidelines(access.about(q))) for q in list_questions(access, retired=True)]
    state = repr([(question, guidelines.version) for question, guidelines in questions])
    state += repr(own_languages(access))
    stamp = blake2b(state.encode(), digest_size=8).hexdigest()
    if stamp == body.stamp:
        return {}
    return {"stamp": stamp, "questions": [_describe_question(access, *each) for each in questions]}


def _card(card: Card) -> dict[str, Any]:
    sent = asdict(replace(card, steps=None)) | {"key": _hex(card.key)}
    sent["turns"] = [
        turn | {"role": step_title(turn)} if "tool" in turn else turn for turn in card.turns
    ]
    if not (steps := card.steps):
        return sent | {"html": render_markdown(card.response)}
    drawn = partial(each_step_html, steps, longest_sent=_LONGEST_RESULT_SENT)
    last_words = [text for _, text in own_words(steps)][-1:]
    return sent | {
        "steps": drawn(),
        "html": drawn(as_markdown=True),
        # Only the list of a person's labels shows this.
        "response": " ".join([f"{counted(len(steps), 'step')}.", *last_words])[
            :_LONGEST_RESULT_SENT
        ],
    }


def _step(access: Access, body: ReadStep) -> dict[str, Any]:
    return {"content": step_content(access, int(body.key), body.number)}


def _hex(key: int) -> str:
    return f"{key:016x}"


Body = TypeVar("Body", bound=Caller)


def _route(name: str, shape: type[Body], handle: Callable[[Access, Body], dict[str, Any]]) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            # Another site's form cannot send this type.
            if request.headers.get("content-type") != "application/json":
                raise InputError("The body must be application/json.")
            body = shape.model_validate_json(await read_body(request))
            return JSONResponse(
                await run_in_threadpool(lambda: handle(_authorise(request, body), body))
            )
        except ValidationError as error:
            first = error.errors()[0]
            return _failure(400, f"{'.'.join(map(str, first['loc'])) or 'body'}: {first['msg']}")
        except JudgedriftError as error:
            return _failure(status_of(error), str(error))

    return Route(f"/api/card/{name}", endpoint, methods=["POST"])


def _authorise(request: Request, caller: Caller) -> Access:
    if not served.is_team():
        access = local_access(served.database(), caller.study, caller.person)
        if access is None:
            raise NotAllowedError("This server does not have your study, or you are not in it.")
        return access
    access = signed_in(request.cookies).get(caller.study)
    # An old tab's labels must not be stored under whoever has signed in since.
    if access is None or get_name(access) != caller.person:
        raise NotAllowedError(SIGNED_OUT)
    return access


def _failure(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)


CARD_ROUTES = [
    _route("next", NextItems, _next_items),
    _route("release", Release, _release),
    _route("progress", Caller, _progress),
    _route("samples", Caller, _samples),
    _route("label", SaveLabel, _save_label),
    _route("skip", SkipItem, _skip),
    _route("step", ReadStep, _step),
    _route("mine", OwnWork, _own_work),
]


def _describe_question(
    access: Access, question: Question, guidelines: Guidelines
) -> dict[str, Any]:
    return {
        "name": question.name,
        "title": question.title,
        "text": question.text,
        "retired": question.retired,
        "labels": [_label(question, label, key) for label, key in label_keys(question).items()],
        "guidelines": _describe_guidelines(access, question, guidelines),
    }


def _describe_guidelines(
    access: Access, question: Question, guidelines: Guidelines
) -> dict[str, Any]:
    return {
        "version": guidelines.version,
        "html": guidelines_html(question, guidelines),
        "examples": [
            {name: value for name, value in example.items() if name != "item_id"}
            for example in practice_examples(access, guidelines)
        ],
    }


def _label(question: Question, label: str, key: str) -> dict[str, Any]:
    return {
        "value": label,
        "text": label_words(question, label),
        "wording": question.shown(label),
        "key": key,
        "isOwnKey": question.is_scale and key == label,
        "style": label_style(question, label),
    }
