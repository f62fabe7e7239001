"""A plan in words and a table."""

from db.reading.overview import LabellingPace
from exports.display import renamed
from exports.document.blocks import Column, Section, Table, Text, section
from exports.document.rate_words import MISSING, missing_cell, missing_counts, missing_text
from exports.wording import counted, expect_text, listed
from judges.analysis.samples.plan import Plan

_MUCH_NARROWER = 0.8


def describe_plan(plan: Plan, pace: LabellingPace, *, advise_judge: bool = True) -> Section:
    if not plan.cells:
        return section("Plan", Text("There are no items to label. Import some first."))
    plan = renamed(plan, plan.display_names)
    return section(
        "Plan",
        Text(_answer(plan, pace), "lead"),
        Text(_cautions(plan, advise_judge), "warning"),
        _rates(plan),
    )


def time_text(items: int, labels_per_item: int, pace: LabellingPace) -> str:
    """Such as "50 minutes for each of 2 people, at this study's 15 seconds an item"."""
    minutes = max(1, round(items * pace.seconds / 60))
    taken = counted(minutes, "minute") if minutes < 100 else f"{minutes / 60:,.1f} hours"
    who = f" for each of {labels_per_item} people" if labels_per_item > 1 else ""
    whose = "this study's" if pace.is_measured else "an assumed"
    return f"{taken}{who}, at {whose} {counted(max(1, round(pace.seconds)), 'second')} an item"


def _answer(plan: Plan, pace: LabellingPace) -> str:
    rate = plan.terms.figure
    method = "with no guide" if plan.judge is None else f"guided by {plan.judge}"
    if not (plan.budget or plan.waiting):
        if plan.wanted and all(_is_within(cell.margin, plan.wanted) for cell in plan.cells):
            enough = "" if any(c.must_settle for c in plan.cells) else " No more labels are needed."
            return f"Every {rate} is already within {plan.terms.margin(plan.wanted)}.{enough}"
        return "Every item is labelled, disputed or in the queue. There is nothing left to draw."
    waiting = f"the {counted(plan.waiting, 'item')} in the queue"
    work = f"Finishing {waiting}"
    if plan.budget:
        work = f"A sample of {counted(plan.budget, 'item')}, {method},"
        work += f" on top of {waiting}," if plan.waiting else ""
    # A plan promises what was asked for, though its budget may buy a hair more.
    margin = max(plan.margin, plan.wanted or 0)
    taken = time_text(plan.budget + plan.waiting, plan.labels_per_item, pace)
    answer = f"{work} should bring every {rate} within {plan.terms.margin(margin)}."
    answer += f" That is about {taken}."
    # The promise allows for bad luck, and would seem to contradict the table's typical margins.
    likely = max((cell.margin_then or 0 for cell in plan.cells), default=0)
    if 0 < likely < margin * _MUCH_NARROWER:
        answer += f" Most draws do better: a typical margin is {plan.terms.margin(likely)} or less."
    return answer


def _is_within(margin: float | None, wanted: float) -> bool:
    return margin is not None and margin <= wanted


def _cautions(plan: Plan, advise_judge: bool) -> str:
    sentences = []
    if plan.not_run:
        judge, models = plan.not_run.judge, plan.not_run.models
        sentences.append(
            f"{judge} has not run on all the items of {listed(models)}, so this plan is for gold "
            "alone. Run it, then plan again."
        )
    elif advise_judge and plan.budget and plan.judge is None:
        sentences.append("A judge would cut this: run one, then plan again.")
    blocked = [cell.figure for cell in plan.cells if cell.must_settle]
    if blocked:
        sentences.append(f"To keep the margin, see to {missing_text(missing_counts(blocked))}.")
    if plan.wanted:
        whole = [
            c for c in plan.cells if c.margin_then is None and not _is_within(c.margin, plan.wanted)
        ]
        by_prompts = plan.judge is None and plan.margin > plan.wanted and not blocked
        if whole or by_prompts:
            sentences.append(
                f"Even with gold on every item, not every {plan.terms.figure} is within "
                + f"{plan.terms.margin(plan.wanted)}: an interval from gold alone allows for the "
                "choice of prompts, and only more prompts narrow that."
            )
    return " ".join(sentences)


def _rates(plan: Plan) -> Table:
    terms = plan.terms
    note = "A margin is the longer side of the 95% interval. The margin after is a typical draw's."
    if plan.budget and plan.if_guide_is_poor:
        note += (
            f" No label has tested {plan.judge} on these items. If it is no better than a coin, "
            f"the sample buys {terms.margin(plan.if_guide_is_poor)}. To find out, draw a small "
            "sample first and plan again: the second draw adds to the first."
        )
    return Table(
        f"Each {terms.figure}",
        [
            *map(Column, ("Set", "Expect", "Model", "Items", "Random gold")),
            *(Column(terms.heading, terms.unit), Column("Margin now", terms.unit)),
            *(Column("To draw"), Column("Margin after", terms.unit)),
            MISSING,
        ],
        [
            [
                *(c.cell.set, expect_text(c.cell.expect), c.cell.model, row.items),
                *((None, None, None) if c.margin is None else (row.n_gold, row.headline, c.margin)),
                *(c.more or None, c.margin_then if plan.budget or plan.waiting else None),
                missing_cell(terms, row),
            ]
            for c in plan.cells
            for row in [c.figure]
        ],
        note,
        grouped_by=2,
    ).without_empty_columns()
