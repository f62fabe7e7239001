"""An LLM behind an endpoint as a kind of judge."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import chain, zip_longest
from typing import Any

from pydantic import TypeAdapter

from db.access import Access
from db.errors import InputError, Option, either
from db.formatting import cost_text, counted, listed
from db.judging.costs import Prices, set_prices
from db.judging.results import gold_cases, llm_usage
from db.judging.thresholds import KEEP, NewThreshold, threshold_of
from db.judging.versions import add_version, find_judge, require_question, versions_of_kind
from db.labelling.guidelines import get_guidelines
from db.question import Question
from db.tables import JudgeVersion
from judges.client.address import Address
from judges.client.endings import Ending, ending_of, unknown_ending
from judges.client.keys import require_own_endpoint
from judges.kinds.label_map import is_binary
from judges.kinds.llm.judge_prompt import (
    JudgePrompt,
    checked_judge_prompt,
    judge_prompt_of,
    write_template,
)
from judges.kinds.llm.presets import PRESETS, Send
from judges.kinds.llm.reuse import alike, cost_of_change
from judges.kinds.llm.rubric import (
    ABOUT_GOALS,
    DEFAULT_RUBRIC,
    MOST_EXAMPLES,
    WRITTEN_RUBRICS,
    Rubric,
    RubricExample,
    about_runs,
    default_rubric,
)
from judges.kinds.llm.template import Template
from judges.managing.adding import carry_over, checked_judge_name, is_tuning
from judges.protocol import (
    CallsEndpoint,
    Case,
    Description,
    HasAppendix,
    JudgeFile,
    ReportsUse,
    Savable,
    Settings,
    StreamingJudge,
    Unpacked,
)
from judges.references import REFERENCES
from judges.settings import NO_CONTEXT, AddContext, JudgeSettings, setting

_LONGEST_CHOSEN_EXAMPLE = 2000
# Bytes, since a token covers fewer characters of other scripts than of English.
_BYTES_PER_TOKEN = 4
_NO_SCORES = "An LLM judge with a rubric gives labels, not scores. For scores, give it a template."
# The fields of `LlmSettings`, by what they are about.
_OF_ENDPOINT = {"model", "base_url", "api_key_env", "max_tokens"}
_OF_RUBRIC = {"rubric", "guidelines", "examples"}
_OF_TEMPLATE = {"preset", "template", "send", "parse", "labels"}
_MODEL: TypeAdapter[tuple[str, int | None]] = TypeAdapter(tuple[str, int | None])


class LlmSettings(JudgeSettings):
    model: str = setting("", "Model", "the model.", "NAME")
    base_url: str = setting("", "Base URL", "an OpenAI-compatible endpoint.", "URL")
    api_key_env: str | None = setting(
        None,
        "Environment variable that holds the key",
        "the environment variable that holds the API key.",
        "X_API_KEY",
    )
    rubric: str | None = setting(None, "Rubric", "a rubric in place of the default.", "FILE")
    guidelines: bool = setting(False, "Add the study's guidelines", "add the study's guidelines.")
    examples: int = setting(0, "Gold examples", "add N gold examples.", "N")
    max_tokens: int | None = setting(None, "Most tokens", "the most tokens in a reply.", "N")
    preset: str | None = setting(None, "Asked with", f"one of {', '.join(PRESETS)}.", "NAME")
    template: str | None = setting(
        None, "Template", "text with {response}, {prompt} or {goal}.", "FILE"
    )
    send: str | None = setting(
        None,
        "Send as",
        "how an item is sent to the judge. With turns, no template is needed.",
        f"<{'|'.join(Send)}>",
    )
    parse: str | None = setting(
        None, "Pattern", "a regular expression that finds the verdict in a reply.", "REGEX"
    )
    labels: list[str] = setting(
        [],
        "Labels",
        "the label that a value in the reply stands for. Repeat for more.",
        "VALUE=LABEL",
        flag="label",
    )
    prices: str | None = setting(
        None,
        "Prices",
        "its prices for a million input tokens and a million output tokens.",
        "IN,OUT",
    )

    def add(self, access: Access, name: str, context: AddContext = NO_CONTEXT) -> JudgeVersion:
        if not (self.model and self.base_url):
            model, url = Option("model", blank="NAME"), Option("base-url", blank="URL")
            raise InputError(("An LLM judge needs ", model, " and ", url, "."))
        return self._store(access, name, self._judge_prompt(access), context)

    @classmethod
    def edit(
        cls, access: Access, judge: JudgeVersion, changes: Mapping[str, Any], context: AddContext
    ) -> JudgeVersion:
        kept = {name: judge.settings[name] for name in _OF_ENDPOINT}
        current = judge_prompt_of(judge.settings)
        if isinstance(current, Rubric) and not changes.keys() & _OF_TEMPLATE:
            given = cls(**kept | dict(changes))
            edited = given._edited_rubric(access, current)
        elif isinstance(current, Template) and not changes.keys() & {*_OF_RUBRIC, "preset"}:
            given = cls(**kept | dict(changes))
            edited = given._edited_template(access.question, current)
        else:  # It is asked in another way, so nothing of its old prompt applies.
            kept["max_tokens"] = None
            given = cls(**kept | dict(changes))
            edited = given._judge_prompt(access)
        return given._store(access, judge.name, edited, context)

    def _edited_rubric(self, access: Access, current: Rubric) -> JudgePrompt:
        """Return the rubric with the parts that were given. Its other copies stay as they are."""
        text = current.rubric if self.rubric is None else self.rubric
        fresh = write_rubric(access, text, self.examples, with_guidelines=self.guidelines)
        given = self.model_fields_set & _OF_RUBRIC
        return replace(current, **{name: getattr(fresh, name) for name in given})

    def _edited_template(self, question: Question, current: Template) -> JudgePrompt:
        if not (given := self.model_dump(include=self.model_fields_set & _OF_TEMPLATE)):
            return current
        kept = {"send": current.send, "parse": current.parse}
        if given.get("send") != Send.TURNS:
            kept["template"] = current.template
        parts: dict[str, Any] = kept | {"labels": current.pairs().splitlines()} | given
        made = write_template(question, preset=current.preset, **parts)
        if given.keys() <= {"parse", "labels"}:  # The request stays, so its replies still serve.
            return replace(current, parse=made.parse, labels=made.labels)
        if made.template and not made.with_context:
            made = replace(made, with_context=current.with_context)
        if made.send == Send.CHAT and not made.system:
            made = replace(made, system=current.system)
        return made

    def _store(
        self, access: Access, name: str, judge_prompt: JudgePrompt, context: AddContext
    ) -> JudgeVersion:
        address = Address.typed(self.base_url, self.model, self.api_key_env)
        prices = None if self.prices is None else Prices.typed(self.prices)
        if context.preview:
            if current := find_judge(access, name.strip()):
                require_question(access, current)
            settings = llm_settings(access.question, address, judge_prompt, self.max_tokens)
            context.preview(cost_of_change(access, LlmKind(), name, settings, prices))
        judge = add_llm(
            access,
            name,
            address,
            judge_prompt,
            max_tokens=self.max_tokens,
            threshold=context.threshold,
        )
        if prices:
            set_prices(access, judge, prices)
        return judge

    def _judge_prompt(self, access: Access) -> JudgePrompt:
        question = access.question
        of_template = self.model_dump(include=_OF_TEMPLATE)
        if self.template is None and not any(of_template.values()):
            if self.rubric is not None:
                return write_rubric(
                    access, self.rubric, self.examples, with_guidelines=self.guidelines
                )
            guided = self.guidelines or question.name not in WRITTEN_RUBRICS
            rubric = default_rubric(question)
            return write_rubric(access, rubric, self.examples, with_guidelines=guided)
        if self.rubric is not None or self.guidelines or self.examples:
            extras = either(map(Option, ("rubric", "guidelines", "examples")))
            raise InputError(
                "A template is sent exactly as written, so it cannot be combined with a rubric's "
                "options.",
                ("Leave out ", extras, "."),
            )
        return write_template(question, **of_template)


class LlmKind(CallsEndpoint, Savable, ReportsUse, HasAppendix):
    name = "llm"
    settings_model = LlmSettings
    is_self_contained = True

    def build(self, settings: Settings, question: Question, model: bytes) -> StreamingJudge:
        from judges.kinds.llm.judge import LlmJudge

        return LlmJudge(settings, question)

    def describe(self, judge: JudgeVersion) -> Description:
        settings = judge.settings
        if isinstance(judge_prompt := judge_prompt_of(settings), Template):
            how = _describe_template(judge_prompt)
            texts = {
                "System prompt": judge_prompt.system,
                "Template": judge_prompt.template,
                "Template for a goal with a context": judge_prompt.with_context,
                "Pattern": judge_prompt.parse,
                "Labels": judge_prompt.pairs(),
            }
        else:
            is_default = judge_prompt.rubric == DEFAULT_RUBRIC or settings.get("default_rubric")
            how = "with the default rubric" if is_default else "with its own rubric"
            if judge_prompt.guidelines:
                how += ", the study's guidelines"
            if judge_prompt.examples:
                how += f", {counted(len(judge_prompt.examples), 'gold example')}"
            texts = {"Rubric": judge_prompt.rubric}
        summary = f"{settings['model']} {how}"
        given = {title: text for title, text in texts.items() if text}
        introduction, reference = f"the LLM {summary}", None
        if isinstance(judge_prompt, Template) and judge_prompt.preset:
            preset = PRESETS[judge_prompt.preset]
            reference = preset.reference_for(settings["model"])
            differences = [*judge_prompt.departures(), *preset.differences]
            if tokens := judge_prompt.response_tokens:
                differences.insert(
                    0, f"estimate rather than count a response's first {tokens} tokens"
                )
            if differences:
                introduction += f" (unlike its authors, we {listed(differences, len(differences))})"
        return Description(summary, introduction, reference, given)

    def appendix(
        self, judge: JudgeVersion, question: Question, *, examples: bool
    ) -> dict[str, str]:
        if not isinstance(judge_prompt := judge_prompt_of(judge.settings), Rubric):
            return dict(self.describe(judge).texts)
        added = {"Added for an agent's run": about_runs(question), "Added for a goal": ABOUT_GOALS}
        if examples or not judge_prompt.examples:
            return {"Instructions": judge_prompt.instructions(question)} | added
        without = replace(judge_prompt, examples=())
        return {"Instructions, without the gold examples": without.instructions(question)} | added

    def describe_use(self, access: Access, judge: JudgeVersion) -> str:
        key, usage = judge.settings["api_key_env"], llm_usage(access, judge)
        with_key = f"with the key in {key}" if key else "without a key"
        found = [f"Calls go to {judge.settings['base_url']}, {with_key}."]
        if preset := PRESETS.get(judge.settings.get("preset") or ""):
            found.insert(0, f"Source: {REFERENCES[preset.reference_for(judge.settings['model'])]}.")
        if others := {one.name for one in self.sharing_calls(access, judge.settings)} - {
            judge.name
        }:
            found.append(
                f"It shares calls with {listed(sorted(others))}: each call's cost is counted for "
                "whichever judge made it first."
            )
        if usage.models:
            found.append(f"The server answered as {listed(sorted(usage.models))}.")
        if usage.input_tokens or usage.output_tokens:
            tokens = f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
            if prices := Prices.of(judge):
                cost = prices.cost(usage.input_tokens, usage.output_tokens)
                tokens += f", which cost {cost_text(cost)}"
            found.append(f"These verdicts took {tokens}.")
        unknown = sorted(r for r in usage.finish_reasons if ending_of(r) is Ending.UNKNOWN)
        usable = "whole JSON" if "rubric" in judge.settings else "a label that came first"
        for ending in map(unknown_ending, unknown[:3]):
            found.append(f"Some replies have {ending}: only {usable} counted there.")
        if usage.dropped:
            found.append(
                "Settings that the server rejected, and that were left out: "
                f"{listed(sorted(usage.dropped))}."
            )
        return " ".join(found)

    def sharing_calls(self, access: Access, settings: Settings) -> list[JudgeVersion]:
        if "template" not in settings:
            return []
        return [
            judge
            for judge in versions_of_kind(access, self.name)
            if "template" in judge.settings and _request(judge.settings) == _request(settings)
        ]

    def why_no_scores(self, judge: JudgeVersion, question: Question) -> str | None:
        if isinstance(judge_prompt_of(judge.settings), Rubric):
            return _NO_SCORES
        return super().why_no_scores(judge, question)

    def edited_settings(self, settings: Settings) -> Settings:
        return judge_prompt_of(settings).settings()

    def alike(
        self, versions: Sequence[JudgeVersion], settings: Settings
    ) -> list[tuple[JudgeVersion, bool]]:
        return alike(versions, settings)

    def save(self, access: Access, judge: JudgeVersion) -> tuple[Settings, bytes]:
        kept = {name: judge.settings[name] for name in ("model", "max_tokens")}
        return kept | judge_prompt_of(judge.settings).settings(), b""

    def unpack(self, file: JudgeFile, question: Question, **endpoint: Any) -> Unpacked:
        address, max_tokens = _address_for(file, endpoint)
        judge_prompt = checked_judge_prompt(file.settings, question)
        settings = llm_settings(question, address, judge_prompt, max_tokens)
        binary = isinstance(judge_prompt, Template) and is_binary(judge_prompt.labels, question)
        return Unpacked(settings, question, binary=binary)

    def load(self, access: Access, name: str, file: JudgeFile, **endpoint: Any) -> JudgeVersion:
        address, max_tokens = _address_for(file, endpoint)
        require_own_endpoint(access, address, may_set_up=endpoint.get("may_set_up", True))
        judge_prompt = checked_judge_prompt(file.settings, access.question)
        return add_llm(
            access,
            name,
            address,
            judge_prompt,
            max_tokens=max_tokens,
            threshold=threshold_of(file.settings),
            tuned=file.tuned,
        )

    def check_ready(self, judge: JudgeVersion) -> None:
        Address.from_settings(judge.settings).read_key()

    def input_tokens(self, settings: Settings, question: Question, case: Case) -> float:
        sent = judge_prompt_of(settings).messages(question, case)
        text = sent if isinstance(sent, str) else "".join(turn["content"] for turn in sent)
        return len(text.encode()) / _BYTES_PER_TOKEN


def _address_for(file: JudgeFile, endpoint: Mapping[str, Any]) -> tuple[Address, int | None]:
    """Return the address of a file's model at the user's endpoint, and its limit on tokens."""
    if not (base_url := endpoint.get("base_url")):
        raise InputError(
            "An LLM judge's file names no endpoint, since a run sends it your items.",
            ("Give yours with ", Option("base-url", blank="URL"), "."),
        )
    model, max_tokens = _MODEL.validate_python(
        [file.settings.get(n) for n in ("model", "max_tokens")]
    )
    return Address.typed(base_url, model, endpoint.get("api_key_env")), max_tokens


def _describe_template(judge_prompt: Template) -> str:
    if judge_prompt.preset is None:
        return (
            "given the conversation" if judge_prompt.template is None else "with its own template"
        )
    preset = PRESETS[judge_prompt.preset]
    usual = [(reading.parse, reading.labels) for reading in preset.readings.values()]
    is_usual = (
        judge_prompt.send == preset.send
        and not judge_prompt.departures()
        and (judge_prompt.parse, judge_prompt.labels) in usual
    )
    words = f"as {preset.title}{'' if is_usual else ', altered'}"
    # Where two values share a label, that is a choice which a reader of the figures should know.
    if len({*judge_prompt.labels.values()}) < len(judge_prompt.labels):
        words += f" ({', '.join(judge_prompt.pairs().splitlines())})"
    return words


def _request(settings: Settings) -> list[object]:
    """Return the settings that decide a reply, without those that decide how it is read."""
    names = "base_url", "model", "send", "template", "system", "max_tokens"
    return [settings.get(name) for name in (*names, "with_context", "response_tokens")]


def write_rubric(access: Access, text: str, examples: int, *, with_guidelines: bool) -> Rubric:
    guidelines = get_guidelines(access).text if with_guidelines else None
    return Rubric(text.strip(), guidelines, choose_examples(access, examples))


def add_llm(
    access: Access,
    name: str,
    address: Address,
    judge_prompt: JudgePrompt,
    *,
    max_tokens: int | None = None,
    threshold: NewThreshold = KEEP,
    tuned: bool = False,
) -> JudgeVersion:
    name = checked_judge_name(access, name, LlmKind.name)
    settings = llm_settings(access.question, address, judge_prompt, max_tokens)
    require_own_endpoint(access, address)
    if isinstance(judge_prompt, Rubric):
        if threshold not in (KEEP, None):
            raise InputError(f"{name} can have no threshold. {_NO_SCORES}")
        threshold = None
    tuned = tuned or is_tuning(access, name, judge_prompt.settings())
    binary = isinstance(judge_prompt, Template) and is_binary(judge_prompt.labels, access.question)
    judge = add_version(
        access,
        name,
        LlmKind.name,
        settings,
        threshold=threshold,
        binary=binary,
        tuned=tuned,
    )
    carry_over(access, judge)
    return judge


def llm_settings(
    question: Question, address: Address, judge_prompt: JudgePrompt, max_tokens: int | None
) -> Settings:
    """Return an LLM judge's settings as they are stored."""
    if max_tokens is not None and max_tokens < 1:
        raise InputError("The limit on a reply's tokens must be at least 1.")
    settings = asdict(address) | judge_prompt.settings() | {"max_tokens": max_tokens}
    if isinstance(judge_prompt, Template):
        if judge_prompt.preset and not max_tokens:
            settings["max_tokens"] = PRESETS[judge_prompt.preset].max_tokens
        if departures := judge_prompt.departures():
            settings["notes"] = [
                f"Unlike its authors, this judge will {listed(departures)}. To follow them, give "
                "their whole file as the template."
            ]
        if unfilled := judge_prompt.unfilled():
            settings["notes"] = [f"The template's {listed(unfilled)} will not be filled in."]
    elif judge_prompt.rubric == default_rubric(question) != DEFAULT_RUBRIC:
        settings["default_rubric"] = True
    return settings


def change_llm_prompt(
    access: Access, judge: JudgeVersion, judge_prompt: JudgePrompt, *, tuned: bool = False
) -> JudgeVersion:
    """Store the judge's next version, with the same endpoint and another prompt."""
    address, max_tokens = Address.from_settings(judge.settings), judge.settings["max_tokens"]
    return add_llm(access, judge.name, address, judge_prompt, max_tokens=max_tokens, tuned=tuned)


def choose_examples(access: Access, count: int) -> tuple[RubricExample, ...]:
    """Choose gold of the tuning half, a label at a time: pinned items first, then at random."""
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
