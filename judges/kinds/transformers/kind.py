"""A Hugging Face text classifier as a kind of judge."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from db.access import Access
from db.errors import InputError
from db.judging.results import count_with_details
from db.judging.versions import add_version
from db.question import Question
from db.tables import JudgeVersion
from judges.kinds.pretrained import Pretrained, require_extra
from judges.managing.adding import free_name, is_tuning
from judges.managing.versions import get_judge
from judges.protocol import Judge, JudgeKind, Progress, Settings


class TransformersKind(JudgeKind):
    name = "transformers"
    noun = "the model"
    preparing = "Loading"

    def add(
        self,
        access: Access,
        name: str,
        progress: Progress,
        *,
        model: str = "",
        labels: Sequence[str] = (),
        template: str = "",
    ) -> JudgeVersion:
        name = free_name(access, name, self.name)
        if not model.strip():
            raise InputError("A transformers judge needs a model, such as owner/name.")
        return self.add_from(access, name, Pretrained.named(access, model), labels, template)

    def add_from(
        self, access: Access, name: str, source: Pretrained, labels: Sequence[str], template: str
    ) -> JudgeVersion:
        from judges.kinds.transformers.judge import RESPONSE, load_classifier, token_limit
        from judges.kinds.transformers.outputs import Outputs

        if RESPONSE not in (template := template or RESPONSE):
            raise InputError(f"The template has no {RESPONSE}, so the model would not see it.")
        network = load_classifier(source)
        config = network.model.config
        names = [str(config.id2label[place]) for place in range(config.num_labels)]
        are_flags = len(names) == 1 or config.problem_type == "multi_label_classification"
        outputs = Outputs.mapped(names, labels, access.question, are_flags=are_flags)
        settings = {"source": asdict(source), "outputs": asdict(outputs), "template": template}
        return add_version(
            access,
            name,
            self.name,
            settings | {"most_tokens": token_limit(network)},
            binary=outputs.is_binary(access.question),
            tuned=is_tuning(access, name, json.loads(json.dumps(settings))),
        )

    def describe(self, judge: JudgeVersion) -> str:
        text = "prompt and response" if "{prompt}" in judge.settings["template"] else "response"
        return (
            f"{source_of(judge)}, on the first {judge.settings['most_tokens']:,} tokens "
            f"of the {text}"
        )

    def describe_use(self, access: Access, judge: JudgeVersion) -> str:
        if not (cut := count_with_details(access, judge)):
            return ""
        return (
            f"It cut {cut:,} text{'s' * (cut != 1)} to its {judge.settings['most_tokens']:,} "
            "tokens, and did not read the rest."
        )

    def long_texts(self, judge: JudgeVersion) -> dict[str, str]:
        return {"Labels": "\n".join(label_pairs(judge)), "Template": judge.settings["template"]}

    def why_stale(self, access: Access, judge: JudgeVersion) -> str | None:
        return "Its model's files have changed." if source_of(judge).has_changed() else None

    def renew(self, access: Access, name: str, progress: Progress) -> JudgeVersion:
        judge = get_judge(access, name)
        source, template = source_of(judge).now(), judge.settings["template"]
        return self.add_from(access, name, source, label_pairs(judge), template)

    def check_ready(self, judge: JudgeVersion) -> None:
        require_extra()

    def uses_every_core(self, judge: JudgeVersion) -> bool:
        return True

    def build(self, settings: Settings, question: Question, model: bytes) -> Judge:
        from judges.kinds.transformers.judge import TransformersJudge, load_classifier
        from judges.kinds.transformers.outputs import Outputs

        network = load_classifier(Pretrained(**settings["source"]))
        outputs, limit = Outputs(**settings["outputs"]), settings["most_tokens"]
        return TransformersJudge(network, question, outputs, settings["template"], limit)


def source_of(judge: JudgeVersion) -> Pretrained:
    return Pretrained(**judge.settings["source"])


def label_pairs(judge: JudgeVersion) -> list[str]:
    outputs = judge.settings["outputs"]
    pairs = zip(outputs["names"], outputs["labels"], strict=True)
    return [f"{name}={label}" for name, label in pairs if label]
