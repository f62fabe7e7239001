"""An LLM behind an endpoint as a kind of judge."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import chain, zip_longest
from typing import Any

from pydantic import TypeAdapter

from db.access import Access
from db.errors import InputError, Option
from db.judging.costs import Prices, set_prices
from db.judging.results import gold_cases, llm_usage
from db.judging.versions import add_version, find_judge, require_question, versions_of_kind
from db.labelling.guidelines import get_guidelines
from db.question import Question
from db.tables import JudgeVersion
from db.wording import cost_text, listed
from judges.client.address import Address
from judges.client.endings import Ending, ending_of, unknown_ending
from judges.client.keys import require_own_endpoint
from judges.kinds.label_map import is_binary
from judges.kinds.llm.presets import PRESETS
from judges.kinds.llm.reuse import carry_over, cost_of_change
from judges.kinds.llm.rubric import (
    DEFAULT_RUBRIC,
    MOST_EXAMPLES,
    WRITTEN_RUBRICS,
    Rubric,
    RubricExample,
    default_rubric,
)
from judges.kinds.llm.template import Template
from judges.kinds.llm.template_options import write_template
from judges.kinds.llm.wording import Wording, checked_wording, wording_of
from judges.managing.adding import free_name, is_tuning
from judges.protocol import Calling, Case, Judged, JudgeKind, Progress, Settings

_LONGEST_CHOSEN_EXAMPLE = 2000
# Bytes, since a token covers fewer characters of other scripts than of English.
_BYTES_PER_TOKEN = 4
_MODEL: TypeAdapter[tuple[str, int | None]] = TypeAdapter(tuple[str, int | None])


class LlmKind(JudgeKind):
    name = "llm"
    noun = "the LLM"
    is_free = False
    is_erratic = True
    is_editable = True
    file_suffix = ".json"

    def add(
        self,
        access: Access,
        name: str,
        progress: Progress,
        *,
        model: str = "",
        base_url: str = "",
        api_key_env: str | None = None,
        rubric: str | None = None,
        guidelines: bool = False,
        examples: int = 0,
        max_tokens: int | None = None,
        preset: str | None = None,
        template: str | None = None,
        send: str | None = None,
        parse: str | None = None,
        labels: Sequence[str] = (),
        prices: str | None = None,
        preview: Callable[[str], None] | None = None,
    ) -> JudgeVersion:
        """`preview` is told what the version will cost, before it is saved."""
        if not (model and base_url):
            raise InputError("An LLM judge needs --model NAME and --base-url URL.")
        question = access.question
        wording: Wording
        if template is None and not (preset or send or parse or labels):
            if rubric is None:
                rubric, guidelines = (
                    default_rubric(question),
                    guidelines or question.name not in WRITTEN_RUBRICS,
                )
            wording = write_rubric(access, rubric, examples, with_guidelines=guidelines)
        elif rubric is not None or guidelines or examples:
            raise InputError(
                "--rubric, --guidelines and --examples do not go with --preset, --template, "
                "--send, --parse or --label, since nothing is added to a template."
            )
        else:
            wording = write_template(
                question, preset=preset, template=template, send=send, parse=parse, labels=labels
            )
        address = Address.typed(base_url, model, api_key_env)
        own_prices = None if prices is None else Prices.typed(prices)
        if preview:
            if current := find_judge(access, name.strip()):
                require_question(access, current)
            settings = llm_settings(access, address, wording, max_tokens)
            preview(cost_of_change(access, self, name, settings, own_prices))
        judge = add_llm(access, name, address, wording, max_tokens=max_tokens)
        if own_prices:
            set_prices(access, judge, own_prices)
        return judge

    def describe(self, judge: JudgeVersion) -> str:
        settings = judge.settings
        if isinstance(wording := wording_of(settings), Template):
            return f"{settings['model']} {_describe_template(wording)}"
        is_default = settings["rubric"] == DEFAULT_RUBRIC or settings.get("default_rubric")
        parts = ["the default rubric" if is_default else "its own rubric"]
        if settings["guidelines"]:
            parts.append("the study's guidelines")
        if count := len(settings["examples"]):
            parts.append(f"{count} gold example{'' if count == 1 else 's'}")
        return f"{settings['model']} with {', '.join(parts)}"

    def reference(self, judge: JudgeVersion) -> str | None:
        return judge.settings.get("preset")

    def told(self, judge: JudgeVersion, question: Question, *, examples: bool) -> dict[str, str]:
        if not isinstance(wording := wording_of(judge.settings), Rubric):
            return self.long_texts(judge)
        if examples or not wording.examples:
            return {"Instructions": wording.instructions(question)}
        without = replace(wording, examples=())
        return {"Instructions, without the gold examples": without.instructions(question)}

    def describe_use(self, access: Access, judge: JudgeVersion) -> str:
        key, usage = judge.settings["api_key_env"], llm_usage(access, judge)
        with_key = f"with the key in {key}" if key else "without a key"
        found = [f"Calls go to {judge.settings['base_url']}, {with_key}."]
        if preset := PRESETS.get(judge.settings.get("preset") or ""):
            found.insert(0, f"Source: {preset.citation}.")
        if others := {one.name for one in self.sharers(access, judge.settings)} - {judge.name}:
            found.append(f"It shares calls with {listed(sorted(others))}: the first to ask pays.")
        if usage.models:
            found.append(f"The server answered as {listed(sorted(usage.models))}.")
        if usage.input_tokens or usage.output_tokens:
            tokens = f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
            if prices := Prices.of(judge):
                cost = prices.cost(usage.input_tokens, usage.output_tokens)
                tokens += f", which cost {cost_text(cost)}"
            found.append(f"These verdicts took {tokens}.")
        unknown = sorted(r for r in usage.finish_reasons if ending_of(r) is Ending.UNKNOWN)
        counted = "whole JSON" if "rubric" in judge.settings else "a label that came first"
        for ending in map(unknown_ending, unknown[:3]):
            found.append(f"Some replies have {ending}: only {counted} counted there.")
        if usage.dropped:
            found.append(f"Rejected by the server, and left out: {listed(sorted(usage.dropped))}.")
        return " ".join(found)

    def long_texts(self, judge: JudgeVersion) -> dict[str, str]:
        if isinstance(wording := wording_of(judge.settings), Rubric):
            return {"Rubric": wording.rubric}
        texts = {
            "System prompt": wording.system,
            "Template": wording.template,
            "Pattern": wording.parse,
            "Labels": wording.pairs(),
        }
        return {title: text for title, text in texts.items() if text}

    def sharers(self, access: Access, settings: Settings) -> list[JudgeVersion]:
        if "template" not in settings:
            return []
        return [
            judge
            for judge in versions_of_kind(access, self.name)
            if "template" in judge.settings and _request(judge.settings) == _request(settings)
        ]

    def restore(self, access: Access, earlier: JudgeVersion) -> JudgeVersion:
        return reword_llm(access, earlier, wording_of(earlier.settings))

    def portable(self, judge: JudgeVersion) -> Settings:
        kept = {name: judge.settings[name] for name in ("model", "max_tokens")}
        return kept | wording_of(judge.settings).settings()

    def from_settings(
        self, access: Access, name: str, settings: Settings, *, tuned: bool, **options: Any
    ) -> JudgeVersion:
        if not (base_url := options.get("base_url")):
            raise InputError(
                "An LLM judge's file names no endpoint, since a run sends it your items.",
                ("Give yours with ", Option("base-url", blank="URL"), "."),
            )
        model, max_tokens = _MODEL.validate_python(
            [settings.get(n) for n in ("model", "max_tokens")]
        )
        address = Address.typed(base_url, model, options.get("api_key_env"))
        require_own_endpoint(access, address, may_set_up=options.get("may_set_up", True))
        wording = checked_wording(settings, access.question)
        return add_llm(access, name, address, wording, max_tokens=max_tokens, tuned=tuned)

    def check_ready(self, judge: JudgeVersion) -> None:
        Address.from_settings(judge.settings).read_key()

    def input_tokens(self, settings: Settings, question: Question, case: Case) -> float:
        sent = wording_of(settings).messages(question, case)
        text = sent if isinstance(sent, str) else "".join(turn["content"] for turn in sent)
        return len(text.encode()) / _BYTES_PER_TOKEN

    def own_run(
        self, settings: Settings, question: Question, cases: Iterator[Case], calling: Calling
    ) -> Generator[Judged]:
        from judges.kinds.llm.judge import in_calls  # The client takes a second to import.

        return in_calls(settings, question, cases, calling)


def _describe_template(wording: Template) -> str:
    if wording.preset is None:
        return "given the conversation" if wording.template is None else "with its own template"
    preset = PRESETS[wording.preset]
    usual = [(reading.parse, reading.labels) for reading in preset.readings.values()]
    is_usual = wording.send == preset.send and (wording.parse, wording.labels) in usual
    words = f"as {preset.title}{'' if is_usual else ', altered'}"
    # Where two values share a label, that is a choice which a reader of the figures should know.
    if len({*wording.labels.values()}) < len(wording.labels):
        words += f" ({', '.join(wording.pairs().splitlines())})"
    return words


def _request(settings: Settings) -> list[object]:
    """All that decides a reply. How it is read, and for which question, does not."""
    names = "base_url", "model", "send", "template", "system", "max_tokens"
    return [settings[name] for name in names]


def write_rubric(access: Access, text: str, examples: int, *, with_guidelines: bool) -> Rubric:
    guidelines = get_guidelines(access).text if with_guidelines else None
    return Rubric(text.strip(), guidelines, choose_examples(access, examples))


def add_llm(
    access: Access,
    name: str,
    address: Address,
    wording: Wording,
    *,
    max_tokens: int | None = None,
    tuned: bool = False,
) -> JudgeVersion:
    name = free_name(access, name, LlmKind.name)
    settings = llm_settings(access, address, wording, max_tokens)
    require_own_endpoint(access, address)
    tuned = tuned or is_tuning(access, name, wording.settings())
    binary = isinstance(wording, Template) and is_binary(wording.labels, access.question)
    judge = add_version(access, name, LlmKind.name, settings, binary=binary, tuned=tuned)
    carry_over(access, judge)
    return judge


def llm_settings(
    access: Access, address: Address, wording: Wording, max_tokens: int | None
) -> Settings:
    if max_tokens is not None and max_tokens < 1:
        raise InputError("The limit on a reply's tokens must be at least 1.")
    settings = asdict(address) | wording.settings() | {"max_tokens": max_tokens}
    if isinstance(wording, Template):
        if wording.preset and not max_tokens:
            settings["max_tokens"] = PRESETS[wording.preset].max_tokens
        if unfilled := wording.unfilled():
            settings["notes"] = [f"The template's {listed(unfilled)} will not be filled in."]
    elif wording.rubric == default_rubric(access.question) != DEFAULT_RUBRIC:
        settings["default_rubric"] = True
    return settings


def reword_llm(
    access: Access, judge: JudgeVersion, wording: Wording, *, tuned: bool = False
) -> JudgeVersion:
    address, max_tokens = Address.from_settings(judge.settings), judge.settings["max_tokens"]
    return add_llm(access, judge.name, address, wording, max_tokens=max_tokens, tuned=tuned)


def choose_examples(access: Access, count: int) -> tuple[RubricExample, ...]:
    """Gold from the tuning part, a label at a time: pinned items first, then at random."""
    if not 0 <= count <= MOST_EXAMPLES:
        raise InputError(f"A rubric takes from 0 to {MOST_EXAMPLES} examples.")
    if not count:
        return ()
    pinned = {example["item_id"] for example in get_guidelines(access).examples}
    gold = sorted(
        gold_cases(access, tuning_part=True),
        key=lambda known: (
            known.case.item_id not in pinned,
            len(known.case.prompt) + len(known.case.response) > _LONGEST_CHOSEN_EXAMPLE,
        ),
    )
    if len(gold) < count:
        raise InputError(
            f"Examples come from the tuning half of gold, which has {len(gold)} items. "
            f"Ask for fewer than {count}, or label more."
        )
    by_label = [
        [known for known in gold if known.label == label] for label in access.question.labels
    ]
    in_turn = [known for known in chain.from_iterable(zip_longest(*by_label)) if known]
    return tuple(RubricExample.of(known) for known in in_turn[:count])
