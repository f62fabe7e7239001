"""The study's questions as the card gets them."""

from typing import Any

from db.access import Access
from db.labelling.guidelines import practice_examples
from db.question import Question
from db.tables import Guidelines
from judgedrift.web.widgets.label_keys import label_keys
from judgedrift.web.widgets.markup import guidelines_html, label_style, label_words


def describe_question(access: Access, question: Question, guidelines: Guidelines) -> dict[str, Any]:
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
