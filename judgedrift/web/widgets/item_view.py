"""Show a prompt and its response on a page, as literal text."""

from collections.abc import Mapping, Sequence

from markupsafe import Markup

from judgedrift.web.widgets import literal
from judgedrift.web.widgets.markup import plain_text


def exchange(
    prompt: str,
    response: str,
    turns: Sequence[Mapping[str, str]] | None = None,
    highlight: Sequence[int] | None = None,
    *,
    reasoning: str | None = None,
    remark: str = "",
) -> None:
    """`highlight` is a start and an end in the response. `remark` stands beside its heading."""
    earlier = Markup().join(
        _part(turn["role"].capitalize(), plain_text(turn["content"])) for turn in turns or ()
    )
    body = Markup("{}").format(response)
    if highlight:
        start, end = highlight
        body = Markup("{}<mark>{}</mark>{}").format(
            response[:start], response[start:end], response[end:]
        )
    answer = Markup('<div class="jd-text">{}</div>').format(body)
    if reasoning:
        folded = Markup('<details class="jd-folded"><summary>Reasoning</summary>{}</details>')
        answer = folded.format(plain_text(reasoning)) + answer
    literal.html(
        Markup(
            '<div class="jd-exchange"><div class="jd-asked" tabindex="0">{}{}</div>'
            '<div class="jd-answered" tabindex="0">{}</div></div>'
        ).format(
            earlier,
            _part("Prompt", plain_text(prompt)),
            _part(f"Response · {remark}" if remark else "Response", answer),
        )
    )


def _part(heading: str, body: Markup) -> Markup:
    return Markup('<div class="jd-caption">{}</div>{}').format(heading, body)
