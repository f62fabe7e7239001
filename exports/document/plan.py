"""A plan in words and a table."""

from collections.abc import Iterator

from db.reading.overview import LabellingPace
from db.responses import Expect
from exports.display import renamed
from exports.document.blocks import Column, Section, Table, Text, Value, section
from exports.document.rate_words import MISSING, missing_cell, missing_counts, missing_text
from exports.formatting import capitalised, counted, expect_text, listed, model_text, or_unknown
from exports.terms import Terms
from judges.analysis.conditions import condition_name
from judges.analysis.samples.plan import Plan, RatePlan


def describe_plan(plan: Plan, pace: LabellingPace, *, with_flags: bool = True) -> Section:
    if not plan.rates:
        return section("Plan", Text("There are no items to label. Import some first."))
    plan, terms = renamed(plan, plan.display_names), Terms(plan.question)
    return section(
        "Plan",
        Text(" ".join(_answer(plan, terms, pace)), "lead"),
        Text(" ".join([*_limits(plan, terms), *_obstacles(plan, terms)]), "warning"),
        Text(" ".join(_savings(plan, terms, with_flags=with_flags))),
        _table(plan, terms),
    )


def time_text(items: int, labels_per_item: int, pace: LabellingPace) -> str:
    """Word the work, such as "50 minutes for each of 2 people, at 15 seconds an item"."""
    minutes = max(1, round(items * pace.seconds / 60))
    taken = counted(minutes, "minute") if minutes < 100 else f"{minutes / 60:,.1f} hours"
    who = f" for each of {labels_per_item} people" if labels_per_item > 1 else ""
    whose = "this study's" if pace.is_measured else "an assumed"
    return f"{taken}{who}, at {whose} {counted(max(1, round(pace.seconds)), 'second')} an item"


def _answer(plan: Plan, terms: Terms, pace: LabellingPace) -> Iterator[str]:
    # A plan promises what was asked for, though its budget may buy a little more.
    margin = max(plan.margin, plan.wanted or 0)
    if not (plan.budget or plan.waiting):
        if any(row.margin is None for row in plan.rates):
            yield f"Nothing is left to draw, but not every {terms.figure} has an interval."
            return
        yield f"Every {terms.figure} is already within {terms.margin(margin)}."
        if margin != plan.wanted:
            yield "More labels would narrow that little, if at all."
        elif not any(row.must_settle for row in plan.rates):
            yield "No more labels are needed."
        return
    queue = f"the {counted(plan.waiting, 'item')} in the queue"
    guide = "with no guide" if plan.judge is None else f"guided by {plan.judge}"
    work = f"A sample of {counted(plan.budget, 'item')}, {guide},"
    if plan.waiting:
        work = f"{work} on top of {queue}," if plan.budget else f"Finishing {queue}"
    yield f"{work} should bring every {terms.figure} within {terms.margin(margin)}."
    yield f"That is about {time_text(plan.budget + plan.waiting, plan.labels_per_item, pace)}."
    typical = max(row.margin_after for row in plan.rates)
    if typical < margin and terms.margin(typical) != terms.margin(margin):
        guide = f", and for {plan.judge} being a worse guide than it seems" if plan.judge else ""
        yield f"The margin allows for an unlucky draw{guide}."
        yield f"The table is for a typical draw, where the widest is {terms.margin(typical)}."


def _limits(plan: Plan, terms: Terms) -> Iterator[str]:
    """Say why the plan stops short of the wanted margin."""
    if plan.wanted is None or plan.margin <= plan.wanted:
        return
    units = _units(plan)
    wanted, why = (
        terms.margin(plan.wanted),
        f"the interval also includes the uncertainty from having only a sample of {units}",
    )
    if short := [row for row in plan.rates if row.prompts_needed]:
        worst = max(short, key=lambda row: row.prompts_needed or 0)
        name = terms.rate_of(worst.rate, with_set=len({row.rate.set for row in plan.rates}) > 1)
        if worst.condition:
            name += f" under {or_unknown(condition_name(worst.condition))}"
        which = f"every {terms.figure}" if plan.rates[1:] else f"the {terms.figure}"
        verb = "are unlikely to" if worst.margin is None else "cannot"
        yield f"Labels alone {verb} bring {which} within {wanted}, because {why}."
        yield (
            f"For {name}, that margin would take about {worst.prompts_needed:,} {units}, all "
            f"labelled, and the study has {worst.rate.clusters:,}."
        )
    else:
        yield f"To be sure of {wanted}, add {units}: {why}, and more labels cannot reduce that."


def _units(plan: Plan) -> str:
    return "goals" if any(row.rate.goals for row in plan.rates) else "prompts"


def _obstacles(plan: Plan, terms: Terms) -> Iterator[str]:
    if plan.not_run:
        models = listed(list(map(model_text, plan.not_run.models)))
        yield (
            f"{plan.not_run.judge} has not run on all the items of {models}, "
            "so this plan uses people's labels alone, with no judge. Run it, then plan again."
        )
    if unsettled := missing_counts(row.rate for row in plan.rates if row.must_settle):
        yield (
            f"The margin does not allow for {missing_text(unsettled)}, which could move a "
            f"{terms.figure} by more than that."
        )


def _savings(plan: Plan, terms: Terms, *, with_flags: bool) -> Iterator[str]:
    """Say how fewer labels could do."""
    if not plan.budget:
        return
    if plan.judge is None and not plan.not_run:
        yield (
            "Run a judge first: a sample that is stratified by a judge's verdicts (its guide) "
            "needs far fewer labels."
        )
    if plan.budget_if_guide_is_good:
        yield (
            f"The budget allows for {plan.judge} being a worse guide than it seems so far. If it "
            f"is as good as it seems, {plan.budget_if_guide_is_good:,} items will do."
        )
    if plan.first_round:
        yield (
            f"Two rounds need fewer labels: draw {plan.first_round:,} now, label them, run the "
            "classifier, and plan again. The second draw adds to the first."
        )
    if plan.useful_budget is not None:
        yield f"Items beyond the first {plan.useful_budget:,} will barely narrow any interval."
    spent = sum(row.to_draw for row in plan.rates if row.rate.expect == Expect.REFUSE)
    if 0 < spent < plan.budget and Expect.ANSWER in terms.traits.rate_by_expect:
        how = "add --expect answer" if with_flags else "set Expect to “should answer” in step 1"
        yield (
            f"Should-refuse prompts take {spent:,} of the items. If you report only "
            f"{terms.rate_on(Expect.ANSWER)}, {how}, for narrower intervals."
        )


def _table(plan: Plan, terms: Terms) -> Table:
    def cells(row: RatePlan) -> list[Value]:
        rate, is_checked = row.rate, row.margin is not None
        return [
            *(rate.set, expect_text(rate.expect), rate.model),
            *(or_unknown(condition_name(row.condition)) if row.condition else None, rate.items),
            *((rate.n_gold, rate.published, row.margin) if is_checked else (None, None, None)),
            row.to_draw or None,
            row.margin_after if plan.budget or plan.waiting else None,
            row.least_margin if row.least_margin != row.margin else None,
            row.prompts_needed,
            missing_cell(terms, rate) if is_checked or rate.missing.skipped else None,
        ]

    by = capitalised(" and ".join(plan.aim.by))
    return Table(
        f"Each {terms.figure}",
        [
            *map(Column, ("Set", "Expect", "Model", by, "Items", "Gold")),
            *(Column(terms.heading, terms.unit), Column("Margin now", terms.unit)),
            *(Column("To draw"), Column("Margin after", terms.unit)),
            *(
                Column("If all labelled", terms.unit),
                Column(f"{_units(plan).capitalize()} needed"),
                MISSING,
            ),
        ],
        list(map(cells, plan.rates)),
        "A margin is the distance from the estimate to the farther end of its 95% interval. The "
        "forecasts are for a typical draw.",
        grouped_by=2,
    ).without_empty_columns()
