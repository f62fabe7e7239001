"""A plan in words and tables."""

from exports.analysis.plan import Plan
from exports.analysis.report.unsettled import unsettled_text, widest_range
from exports.document.blocks import Column, Section, Table, Text, section, without_empty_columns
from exports.wording import Unit, counted, expect_text, listed, number


def describe_plan(plan: Plan) -> Section:
    if not plan.cells:
        return section("Plan", Text("There are no items to label. Import some first."))
    total, rates = sum(plan.more.values()), [cell.rate for cell in plan.cells if cell.rate]
    note = "A forecast, which firms up as labels come in. A margin is the interval's longer side."
    if not_run := sorted({cell.cell.model for cell in plan.cells if cell.not_run}):
        note += (
            f" {plan.judge} has not run on all the items of {listed(not_run)}, so the plan counts "
            "on gold alone there: run it, then plan again."
        )
    if any(cell.margin is None for cell in plan.cells):
        note += " Without a sample it assumes the worst: label about 50 a model, then plan again."
    return section(
        "Plan",
        Text(_answer(plan), "lead"),
        Text(widest_range(rates, with_set=len({rate.set for rate in rates}) > 1)),
        Table(
            "Items to label, by model",
            [Column("Model"), Column("More items")],
            list(plan.more.items()) if total else [],
            "The queue draws at random and evenly across a model's sets, so this can exceed the "
            "sum of what its rates need.",
            layout="tile",
        ),
        _needs(plan, note),
    )


def _answer(plan: Plan) -> str:
    points, total = f"±{number(plan.margin, Unit.PERCENT)} points", sum(plan.more.values())
    method = "from gold alone" if plan.judge is None else f"with {plan.judge} corrected by gold"
    models, steps = [model for model, more in plan.more.items() if more], []
    if total:
        labels = counted(total * plan.labels_per_item, "label")
        steps.append(
            f"label about {counted(total, 'more item')} ({labels}) from the queue, "
            f"for {listed(models)}"
        )
    blocked = [cell for cell in plan.cells if cell.must_settle]
    if hard := unsettled_text(sum(c.disputes for c in blocked), sum(c.skipped for c in blocked)):
        steps.append(f"settle {hard}")
    if gaps := sum(cell.gaps for cell in blocked):
        steps.append(f"collect {unsettled_text(0, 0, gaps)}")
    wide = sum(cell.needs_prompts for cell in plan.cells)
    sentences = []
    if steps:
        goal = "To come as near as you can to" if wide else "To have every rate within"
        sentences.append(f"{goal} {points}, {method}, {', and '.join(steps)}.")
        if total:
            sentences.append(f"A cap of {plan.queue_cap:,} items per model allows that.")
    elif not wide:
        return f"Every rate is already within {points}, {method}. No more labels are needed."
    if wide:
        sentences.append(
            f"Even with gold on every item, {counted(wide, 'rate is', 'rates are')} not within "
            f"{points}: an interval from gold alone allows for the choice of prompts, and only "
            "more prompts narrow that."
        )
    if not steps:
        sentences.append("No more labels are needed.")
    return " ".join(sentences)


def _needs(plan: Plan, note: str) -> Table:
    table = Table(
        "What each rate needs",
        [
            *map(Column, ("Set", "Expect", "Model", "Items", "Random gold")),
            *(Column("Refused", Unit.PERCENT), Column("Margin now", Unit.PERCENT)),
            *map(Column, ("More items", "Open disputes", "Skipped", "Missing responses")),
            Column("Range with those", Unit.PERCENT),
        ],
        [
            [
                *(c.cell.set, expect_text(c.cell.expect), c.cell.model, c.items, c.sampled),
                *(c.rate.refused if c.rate else None, c.margin, c.more),
                *(c.disputes or None, c.skipped or None, c.gaps or None),
                c.rate.if_settled if c.rate else None,
            ]
            for c in plan.cells
        ],
        note,
        grouped_by=2,
    )
    return without_empty_columns(table)
