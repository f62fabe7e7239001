"""How labels, guidelines and Markdown look, the same on the pages and on the card."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from html import unescape

from markupsafe import Markup

from db.question import Question
from db.tables import Guidelines
from exports.guidelines import MARKDOWN
from exports.label_colours import label_colour

_WORD = re.compile(r"[^\W_]+")
# A list's numbers are shown, though they stand in its tags.
_TAG = re.compile(r'<(?:li [^>]*value="(\d+)")?[^>]*>')
_FENCE_LANGUAGE = re.compile(r'<pre[^>]*><code class="language-([^"]*)"[^>]*>')
_DIGITS = tuple("1234567890")
# None of these does anything else on either page. The keys for a run's steps give way to them.
_LETTERS = tuple("qwetyuiopjk")


def render_markdown(text: str) -> Markup:
    """Render Markdown without HTML, images, links or maths.

    Text that would lose a word in rendering is shown as plain text.
    """
    tokens = MARKDOWN.parse(text)
    for token in tokens:
        # A block takes its direction from its text, but never from a part that has its own.
        if token.type.endswith("_open") and token.level == 0:
            token.attrSet("dir", "auto")
        if token.type == "list_item_open" and token.info:
            token.attrSet("value", token.info)  # The writer's own numbers.
    rendered = MARKDOWN.renderer.render(tokens, MARKDOWN.options, {})
    rendered = _FENCE_LANGUAGE.sub(r'<pre><span class="jd-language">\1</span><code>', rendered)
    shown = unescape(_TAG.sub(r" \1 ", rendered))
    if Counter(_WORD.findall(text)) - Counter(_WORD.findall(shown)):
        return plain_text(text)
    return Markup(rendered)


def plain_text(text: str) -> Markup:
    return Markup('<div class="jd-text">{}</div>').format(text)


def marked_text(text: str, span: Sequence[int] | None) -> Markup:
    """Draw plain text, and highlight it from a start to an end if those are given."""
    if not span:
        return plain_text(text)
    start, end = span
    marked = Markup('<div class="jd-text">{}<mark>{}</mark>{}</div>')
    return marked.format(text[:start], text[start:end], text[end:])


def guidelines_html(question: Question, guidelines: Guidelines) -> Markup:
    examples = [
        Markup(
            '<details class="jd-example"><summary>{} <bdi>{}</bdi></summary>{}'
            '<div class="jd-text jd-muted">{}</div></details>'
        ).format(
            label_chip(question, example["label"]),
            example["prompt"],
            plain_text(example["response"]),
            example["why"],
        )
        for example in guidelines.examples
    ]
    pinned = Markup('<div class="jd-examples"><h3>Examples</h3>{}</div>' if examples else "")
    return render_markdown(guidelines.text) + pinned.format(Markup().join(examples))


def label_chip(question: Question, label: str) -> Markup:
    return Markup('<span class="jd-chip" style="{}">{}</span>').format(
        label_style(question, label), label_words(question, label)
    )


def label_words(question: Question, label: str) -> str:
    """Return a label's wording, after its number if it is a point of a scale."""
    words = question.shown(label)
    return f"{label} · {words}" if question.is_scale and words != label else words


def label_style(question: Question, label: str) -> str:
    """Return the CSS for a label's colour and for how full its dot is, so colour is not all."""
    code = question.code(label)
    fill = code / (len(question.labels) - 1) if question.is_ordered else (0, 1, 0.5)[code % 3]
    return f"--jd-colour: {label_colour(question, label)}; --jd-fill: {fill:.0%}"


def utc_text(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def label_keys(question: Question) -> dict[str, str]:
    """Return each label's key. On a scale, a digit stands only for itself, or 0 for 10."""
    labels = question.labels
    own = {label: label for label in labels if question.is_scale and label in _DIGITS}
    if "9" in own and "10" in labels and "0" not in own:
        own["10"] = "0"
    spare = iter(_LETTERS if own else _DIGITS + _LETTERS)
    return {label: own.get(label) or next(spare) for label in labels}
