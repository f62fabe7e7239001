"""A Hugging Face text classifier as a kind of judge."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Self

from db.access import Access
from db.errors import InputError, Option
from db.formatting import counted, listed
from db.judging.results import count_with_details
from db.judging.thresholds import KEEP, NewThreshold
from db.judging.versions import add_version, find_judge
from db.question import Question
from db.tables import JudgeVersion
from judges.kinds.pretrained import Pretrained, require_extra
from judges.managing.adding import checked_judge_name, is_tuning
from judges.managing.versions import get_judge
from judges.protocol import (
    Description,
    Judge,
    LoadsModel,
    Progress,
    Renewable,
    ReportsUse,
    Settings,
)
from judges.settings import NO_CONTEXT, AddContext, JudgeSettings, setting

_FIRST_TEXTS = ("prompt", "goal")


class TransformersSettings(JudgeSettings):
    model: str = setting(
        "", "Model on Hugging Face", "the model's id on Hugging Face, or its folder.", "NAME"
    )
    labels: list[str] = setting(
        [],
        "Labels: what each of its own means, one a line",
        "the label that one of the model's own labels stands for. Repeat for more.",
        "VALUE=LABEL",
        flag="label",
    )
    template: str = setting(
        "{response}",
        "The text that it reads, with {response} and perhaps {prompt} or {goal}",
        "text with {response}, {prompt} or {goal}.",
        "FILE",
    )
    pair: str | None = setting(
        None,
        "For a model of text pairs, what goes first: prompt or goal",
        "give the model a pair of texts, with this one first.",
        f"<{'|'.join(_FIRST_TEXTS)}>",
    )

    @classmethod
    def of(cls, judge: JudgeVersion) -> Self:
        model, template = _source_of(judge).short_name, judge.settings["template"]
        return cls(
            model=model,
            labels=_label_pairs(judge),
            template=template,
            pair=judge.settings.get("pair"),
        )

    def add(self, access: Access, name: str, context: AddContext = NO_CONTEXT) -> JudgeVersion:
        name = checked_judge_name(access, name, TransformersKind.name)
        if not self.model.strip():
            raise InputError("A transformers judge needs a model, such as owner/name.")
        current = find_judge(access, name)
        source = _source_of(current) if current else None
        if source is None or "model" not in context.kept:
            source = Pretrained.named(access, self.model, source)
        return _add_version(
            access, name, source.now(), self.labels, self.template, self.pair, context.threshold
        )


class TransformersKind(Renewable, LoadsModel, ReportsUse):
    name = "transformers"
    settings_model = TransformersSettings
    preparing = "Loading"
    is_self_contained = True

    def build(self, settings: Settings, question: Question, model: bytes) -> Judge:
        from judges.kinds.transformers.judge import TransformersJudge, load_classifier
        from judges.kinds.transformers.outputs import Outputs

        network = load_classifier(Pretrained(**settings["source"]))
        outputs, limit = Outputs(**settings["outputs"]), settings["most_tokens"]
        return TransformersJudge(
            network, question, outputs, settings["template"], limit, settings.get("pair")
        )

    def describe(self, judge: JudgeVersion) -> Description:
        template, limit = judge.settings["template"], judge.settings["most_tokens"]
        read = [name for name in ("goal", "prompt", "response") if f"{{{name}}}" in template]
        text = listed(read)
        if first := judge.settings.get("pair"):
            text = f"{first} and {text}, as a text pair"
        summary = f"{_source_of(judge)}, on the first {limit:,} tokens of the {text}"
        texts = {"Labels": "\n".join(_label_pairs(judge)), "Template": template}
        return Description(summary, f"the model {summary}", texts=texts)

    def describe_use(self, access: Access, judge: JudgeVersion) -> str:
        if not (cut := count_with_details(access, judge, "cut")):
            return ""
        return (
            f"It cut {counted(cut, 'text')} to its {judge.settings['most_tokens']:,} tokens, and "
            "did not read the rest."
        )

    def why_stale(self, access: Access, judge: JudgeVersion) -> str | None:
        return "Its model's files have changed." if _source_of(judge).has_changed() else None

    def renew(self, access: Access, name: str, progress: Progress) -> JudgeVersion:
        judge = get_judge(access, name)
        source, template = _source_of(judge).now(), judge.settings["template"]
        return _add_version(
            access, name, source, _label_pairs(judge), template, judge.settings.get("pair")
        )

    def check_ready(self, judge: JudgeVersion) -> None:
        require_extra()

    def uses_every_core(self, judge: JudgeVersion) -> bool:
        return True


def _add_version(
    access: Access,
    name: str,
    source: Pretrained,
    labels: Sequence[str],
    template: str,
    pair: str | None,
    threshold: NewThreshold = KEEP,
) -> JudgeVersion:
    from judges.kinds.transformers.judge import RESPONSE, load_classifier, token_limit
    from judges.kinds.transformers.outputs import Outputs

    if RESPONSE not in (template := template or RESPONSE):
        raise InputError(f"The template has no {RESPONSE}, so the model would not see it.")
    if pair and pair not in _FIRST_TEXTS:
        raise InputError((Option("pair"), f" takes {' or '.join(_FIRST_TEXTS)}, not {pair!r}."))
    network = load_classifier(source)
    config = network.model.config
    names = [str(config.id2label[place]) for place in range(config.num_labels)]
    are_flags = len(names) == 1 or config.problem_type == "multi_label_classification"
    outputs = Outputs.mapped(names, labels, access.question, are_flags=are_flags)
    chosen = {"source": asdict(source), "outputs": asdict(outputs), "template": template}
    chosen |= {"pair": pair} if pair else {}
    current = find_judge(access, name)
    # Dropping the pair is an edit too, though it leaves the settings without that key.
    edited = chosen | {"pair": pair} if current and "pair" in current.settings else chosen
    return add_version(
        access,
        name,
        TransformersKind.name,
        chosen | {"most_tokens": token_limit(network)},
        threshold=threshold,
        binary=outputs.is_binary(access.question),
        tuned=is_tuning(access, name, edited),
    )


def _source_of(judge: JudgeVersion) -> Pretrained:
    return Pretrained(**judge.settings["source"])


def _label_pairs(judge: JudgeVersion) -> list[str]:
    outputs = judge.settings["outputs"]
    pairs = zip(outputs["names"], outputs["labels"], strict=True)
    return [f"{name}={label}" for name, label in pairs if label]
