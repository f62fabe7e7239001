"""The classifier as a kind of judge: trained on studies' gold, or loaded from a file."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from hashlib import sha256
from typing import TYPE_CHECKING, Any, Self

from db.access import Access
from db.judging.other_studies import LEARNT_FROM, learnt_from
from db.judging.results import count_with_details, gold_cases, gold_labels, has_judged_gold
from db.judging.thresholds import KEEP, NewThreshold, threshold_of
from db.judging.versions import add_version, find_judge, judge_versions, stored_model
from db.languages.names import ENGLISH
from db.question import Question
from db.questions.reading import require_matching_question
from db.sampling.samples import is_guided
from db.tables import JudgeVersion
from judges.kinds.classifier import method_for, source_studies
from judges.kinds.pretrained import Pretrained, require_command_line, require_extra
from judges.language_limits import LEARNING_TAKES, LanguageLimit, Outside
from judges.managing.adding import checked_judge_name
from judges.managing.editing import set_threshold
from judges.protocol import (
    Description,
    HasBuiltIns,
    Judge,
    JudgeFile,
    LimitsLanguages,
    LoadsModel,
    Progress,
    ReportsUse,
    Savable,
    Settings,
    Unpacked,
)
from judges.settings import NO_CONTEXT, AddContext, JudgeSettings, setting

if TYPE_CHECKING:
    from judges.kinds.classifier.train_and_load import Trained

_FEATURES = ("it reads the prompt too", "features tuned on XSTest and IssueBench")
_LANGUAGES_UNKNOWN = (
    "If it was trained on gold in that language, train and save it again: its file is from an "
    "older release, which did not record languages."
)


@dataclass(frozen=True)
class Recipe:
    """What the owner chose for a classifier, which holds each time that it trains again."""

    studies: list[str] = field(default_factory=list)
    encoder: Pretrained | None = None
    harder_test: bool = False

    @classmethod
    def of(cls, judge: JudgeVersion | None) -> Self:
        if judge is None:
            return cls()
        encoder = Pretrained(**judge.settings["encoder"]) if "encoder" in judge.settings else None
        return cls(learnt_from(judge), encoder, "harder_test" in judge.settings)


class ClassifierSettings(JudgeSettings):
    learn_from: list[str] = setting(
        [],
        "Learn from the gold of these studies, and this one's",
        "also train on this study's gold. Repeat for more.",
        "STUDY",
    )
    encoder: str = setting(
        "",
        "Sentence encoder on Hugging Face, for other languages (optional)",
        "add a sentence encoder's features.",
        "ID_OR_FOLDER",
    )
    harder_test: bool = setting(
        False,
        "Harder test: also score it on models left out of training, which takes longer",
        "also score it on models left out of training, which takes longer.",
    )

    @classmethod
    def of(cls, judge: JudgeVersion) -> Self | None:
        if is_loaded(judge):
            return None
        recipe = Recipe.of(judge)
        encoder = recipe.encoder.short_name if recipe.encoder else ""
        return cls(learn_from=recipe.studies, encoder=encoder, harder_test=recipe.harder_test)

    def add(self, access: Access, name: str, context: AddContext = NO_CONTEXT) -> JudgeVersion:
        """Train the classifier, unless its current version is this one and is up to date."""
        name = _checked_name(access, name)
        current = find_judge(access, name)
        before, studies = Recipe.of(current), sorted({study.strip() for study in self.learn_from})
        # Studies that were chosen before stay, even where this person could not choose them.
        if studies != before.studies:
            studies = source_studies.checked(access, studies, context.sign_ins)
        wanted, encoder = self.encoder.strip(), before.encoder
        if "encoder" not in context.kept:
            encoder = Pretrained.named(access, wanted, encoder) if wanted else None
        recipe = Recipe(studies, encoder, self.harder_test)
        is_alike = current and not is_loaded(current) and recipe == before
        if current and is_alike and not ClassifierKind().why_stale(access, current):
            if context.threshold is KEEP:
                return current
            return set_threshold(access, current, context.threshold)
        is_edit = (studies, encoder) != (before.studies, before.encoder)
        tuned = is_edit and has_judged_gold(access, judge_versions(access, name))
        return _train(access, name, recipe, context.progress, context.threshold, tuned=tuned)


class ClassifierKind(HasBuiltIns, LoadsModel, Savable, LimitsLanguages, ReportsUse):
    name = "classifier"
    settings_model = ClassifierSettings
    follows_study = True
    file_suffix = ".skops"
    preparing = "Training"

    def describe(self, judge: JudgeVersion) -> Description:
        settings = judge.settings
        encoder = f", with the encoder {named}" if (named := Recipe.of(judge).encoder) else ""
        if is_loaded(judge):
            origin = f"loaded from {settings['loaded_from']}{encoder}"
        else:
            others = "".join(
                f" and {each['gold_items']:,} of the study {each['study']}"
                for each in settings.get(LEARNT_FROM, ())
            )
            if others:
                others = f" of this study{others}"
            origin = (
                f"trained on {settings['gold_items']:,} gold items{others}{encoder}, with "
                f"cross-validated verdicts ({_FEATURES[settings['method'] % 2]})"
            )
        return Description(f"Classifier {origin}", f"a classifier {origin}")

    def describe_use(self, access: Access, judge: JudgeVersion) -> str:
        if Recipe.of(judge).encoder and (
            alone := count_with_details(access, judge, "encoder_alone")
        ):
            return (
                f"For {alone:,} of its verdicts it used the encoder alone, since their wording "
                "does not occur in the gold."
            )
        return ""

    def built_in_judges(self, question: Question) -> dict[str, str]:
        name = self.name if question.is_first else f"{self.name}-{question.name}"
        return {name: "Classifier that trains on this study's gold when it is run"}

    def language_limit(self, judge: JudgeVersion) -> LanguageLimit:
        learnt = judge.settings.get("training", {}).get("languages")
        if learnt is None and is_loaded(judge):
            return LanguageLimit(Outside.UNFIT, _LANGUAGES_UNKNOWN)
        return LanguageLimit(
            Outside.UNCHECKED if Recipe.of(judge).encoder else Outside.WITHHELD,
            LEARNING_TAKES,
            (ENGLISH, *(learnt or ())),
        )

    def why_stale(self, access: Access, judge: JudgeVersion) -> str | None:
        if is_loaded(judge):
            return None
        others = source_studies.opened(access, learnt_from(judge))
        sources = [("Gold", access, judge.settings)] + [
            (f"The gold of {each['study']}", others[each["study"]], each)
            for each in judge.settings.get(LEARNT_FROM, ())
        ]
        for what, study, then in sources:
            if (now := _learnt(gold_labels(study)))["gold"] != then["gold"]:
                return (
                    f"{what} has changed since it was trained ({then['gold_items']:,} items then, "
                    f"{now['gold_items']:,} now)."
                )
        encoder = Recipe.of(judge).encoder
        if encoder and encoder.has_changed():
            return "Its encoder's files have changed."
        if judge.settings["method"] != method_for(access.question, has_encoder=bool(encoder)):
            return "It was trained by another release of Judgedrift."
        return None

    def renew(self, access: Access, name: str, progress: Progress) -> JudgeVersion:
        judge = find_judge(access, name)
        if judge and is_loaded(judge):
            model = stored_model(access, judge)
            return add_version(
                access, name, self.name, judge.settings, model=model, even_if_same=True
            )
        return _train(access, name, Recipe.of(judge), progress)

    def check_ready(self, judge: JudgeVersion) -> None:
        if Recipe.of(judge).encoder:
            require_extra()

    def uses_every_core(self, judge: JudgeVersion) -> bool:
        return Recipe.of(judge).encoder is not None

    def save(self, access: Access, judge: JudgeVersion) -> tuple[Settings, bytes]:
        from judges.kinds.classifier.train_and_load import to_file

        return {}, to_file(stored_model(access, judge))

    def unpack(self, file: JudgeFile, question: Question, **endpoint: Any) -> Unpacked:
        from judges.kinds.classifier.train_and_load import from_file

        trained = from_file(file.content)
        settings = _settings({"loaded_from": file.name}, trained)
        # The archive names its question itself, and the description beside it has its wording.
        own = question if question.means_same(trained.question) else trained.question
        return Unpacked(settings, own, trained.model)

    def load(self, access: Access, name: str, file: JudgeFile, **endpoint: Any) -> JudgeVersion:
        from judges.kinds.classifier.train_and_load import from_file

        trained = from_file(file.content)
        if trained.encoder and trained.encoder.is_folder:
            require_command_line(access)
        elif trained.encoder:
            fetching = "Its first run downloads the encoder from Hugging Face, unless it is here."
            trained = replace(trained, notes=(*trained.notes, fetching))
        own = require_matching_question(access, trained.question, "This classifier")
        name = _checked_name(own, name)
        origin = {"loaded_from": file.name, "sha256": sha256(file.content).hexdigest()}
        return _store(own, name, origin, trained, threshold_of(file.settings), tuned=file.tuned)

    def model(self, access: Access, judge: JudgeVersion) -> bytes:
        return stored_model(access, judge)

    def build(self, settings: Settings, question: Question, model: bytes) -> Judge:
        from judges.kinds.classifier.train_and_load import restore

        return replace(restore(model), question=question)  # In the study's wording.


def _checked_name(access: Access, name: str) -> str:
    """Check the name of a new classifier.

    Unlike other built-in judges, the built-in classifier may be given other settings.
    """
    built_in = list(ClassifierKind().built_in_judges(access.question))
    return checked_judge_name(access, name, ClassifierKind.name, allowed=built_in)


def _train(
    access: Access,
    name: str,
    recipe: Recipe,
    progress: Progress,
    threshold: NewThreshold = KEEP,
    *,
    tuned: bool = False,
) -> JudgeVersion:
    from judges.kinds.classifier.train_and_load import HERE, train

    studies = recipe.studies
    others = source_studies.opened(access, studies)
    everywhere = [access, *others.values()]
    gold = [gold_cases(study) for study in everywhere]
    own, *theirs = (_learnt({one.case.item_id: one.label for one in its}) for its in gold)
    origin = own | {"method": method_for(access.question, has_encoder=bool(recipe.encoder))}
    if recipe.harder_test:
        origin["harder_test"] = True
    if studies:
        origin[LEARNT_FROM] = [{"study": s} | its for s, its in zip(studies, theirs, strict=True)]
    # A prompt has the same fold in every study, so their gold can simply be pooled.
    trained = train(
        [one for its in gold for one in its],
        progress,
        access.question,
        where=" and ".join([HERE, *studies]),
        guided=any(map(is_guided, everywhere)),
        harder_test=recipe.harder_test,
        encoder=recipe.encoder and recipe.encoder.now(),
    )
    notes = (*trained.notes, *source_studies.blindness_notes(access, others))
    return _store(access, name, origin, replace(trained, notes=notes), threshold, tuned=tuned)


def _store(
    access: Access,
    name: str,
    origin: Settings,
    trained: "Trained",
    threshold: NewThreshold,
    *,
    tuned: bool,
) -> JudgeVersion:
    is_new = "loaded_from" not in origin  # Loading the same file again changes nothing.
    return add_version(
        access,
        name,
        ClassifierKind.name,
        _settings(origin, trained),
        threshold=threshold,
        model=trained.model,
        tuned=tuned,
        even_if_same=is_new,
    )


def _settings(origin: Settings, trained: "Trained") -> Settings:
    settings = origin | {"training": trained.summary, "notes": list(trained.notes)}
    if trained.encoder:
        settings["encoder"] = asdict(trained.encoder)
    return settings


def is_loaded(judge: JudgeVersion) -> bool:
    return "loaded_from" in judge.settings


def _learnt(gold: Mapping[int, str]) -> Settings:
    pairs = " ".join(f"{item_id}:{label}" for item_id, label in sorted(gold.items()))
    return {"gold": sha256(pairs.encode()).hexdigest()[:16], "gold_items": len(gold)}
