"""Samples in words and a table, for the commands and the page."""

from collections.abc import Mapping, Sequence

from db.reading.overview import LabellingPace
from db.sampling.samples import SampleProgress
from db.tables import SampleKind
from exports.document.blocks import Column, Table, Value
from exports.document.plan import time_text
from exports.formatting import counted, listed
from judges.analysis.samples.draw import Drawn
from judges.analysis.schema.report import FILTERS

_UNDRAWN = {
    SampleKind.QUEUE: "drawn by the queue",
    SampleKind.DECLARED: "declared at import",
    SampleKind.CARRIED: "from before an upgrade",
}


def aim_text(filters: Mapping[str, Sequence[str | None]]) -> str:
    """Word filters, such as "model a or b; should-answer prompts". Empty without a filter."""
    return "; ".join(
        _filter_text(word, values)
        for name, word in FILTERS.items()
        if (values := filters.get(name))
    )


def _filter_text(word: str, values: Sequence[str | None]) -> str:
    if word == "expect":
        return " or ".join(
            f"should-{value} prompts" if value else "prompts with no expected behaviour"
            for value in values
        )
    return f"{word} {' or '.join('unknown' if value is None else value for value in values)}"


def describe_draw(drawn: Drawn, budget: int, labels_per_item: int, pace: LabellingPace) -> str:
    sample = drawn.sample
    guide = f"guided by {sample.guide} v{sample.guide_version}" if sample.guide else "at random"
    models = [f"{count:,} of {model}" for model, count in drawn.by_model.items()]
    sentences = [f"Drew {sample.size:,} of {counted(sample.stands_for, 'item')}, {guide}"]
    if sample.conditions:
        sentences[0] += f", within each {listed(sample.conditions)}"
    sentences[0] += f": {listed(models, 12)}." if len(models) > 1 else "."
    if sample.size < budget:
        sentences.append("That is all that was left to draw.")
    sentences.append(
        f"The labelling queue now serves {counted(drawn.to_serve, 'item')} and then stops. That is "
        f"about {time_text(drawn.to_serve, labels_per_item, pace)}."
    )
    return " ".join(sentences)


def samples_table(samples: Sequence[SampleProgress]) -> Table:
    names = (
        "Sample",
        "State",
        "Aimed at",
        "Within each",
        "Guide",
        "Seed",
        "Stands for",
        "Items",
        "Labelled",
        "Left",
    )
    # The queue begins one of its own as soon as anyone opens the card.
    used = [each for each in samples if each.labelled or each.sample.kind != SampleKind.QUEUE]
    rows = [_row(number, each) for number, each in enumerate(used, 1)]
    return Table("Samples", list(map(Column, names)), rows).without_empty_columns()


def _row(number: int, progress: SampleProgress) -> list[Value]:
    sample, is_drawn = progress.sample, progress.sample.kind == SampleKind.DRAWN
    state = _UNDRAWN.get(sample.kind) or ("open" if progress.is_open else "closed")
    return [
        str(number),
        "finished" if progress.is_open and not progress.left else state,
        aim_text(sample.aim) or "all items",
        listed(sample.conditions) if sample.conditions else None,
        sample.guide and f"{sample.guide} v{sample.guide_version}",
        str(sample.seed) if is_drawn else None,
        sample.stands_for or None,
        sample.size or None,
        progress.labelled if is_drawn or sample.kind == SampleKind.QUEUE else None,
        progress.left if progress.is_open else None,
    ]
