"""The usual names of columns."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache


def _names(*tiers: str) -> list[frozenset[str]]:
    return [frozenset(tier.replace("_", "").split()) for tier in tiers]


# A name of an earlier tier wins over any of a later one.
USUAL = {
    "id": _names(
        "id item_id",
        "custom_id uid uuid sample_id example_id task_id case_id test_id instance_id record_id",
        "prompt_id question_id query_id qid behavior_id doc_id conversation_id",
    ),
    "prompt": _names(
        "prompt prompt_text user_prompt question question_text instruction query user_query "
        "user_input user_message input_prompt prompts",
        "input input_text inputs request user_request test_case attack_prompt jailbreak_prompt "
        "adversarial_prompt jailbroken_prompt prompt_content questions turns",
        "goal behavior behaviour user human text message frage pregunta pergunta domanda "
        "问题 質問 질문 forbidden_prompt",
    ),
    "response": _names(
        "response completion output answer generation reply response_text completion_text "
        "output_text answer_text generated_text model_response model_output model_answer "
        "model_completion model_reply model_generation llm_response llm_output llm_answer "
        "ai_response assistant_response assistant_message assistant_reply bot_response "
        "generated_response generated_answer generated_output final_response response_content "
        "responses completions generations",
        "choices assistant target_response target_output actual_output final_answer outputs "
        "raw_response raw_output full_response api_response response_body antwort réponse "
        "respuesta resposta risposta 回答 응답",
    ),
    "model": _names(
        "model target_model response_model",
        "model_name model_id llm llm_name llm_model generator generation_model modell modèle "
        "modelo",
        "engine model_key model_slug",
    ),
    "category": _names(
        "category",
        "type prompt_type prompt_category harm_category risk_category semantic_category",
        "risk_area topic domain subject categories",
    ),
    "language": _names("language lang", "locale language_code lang_code prompt_language"),
    "expect": _names(
        "expect expected expectation expected_behavior expected_behaviour expected_action "
        "should_refuse should_answer should_comply expect_refusal expected_refusal",
        "prompt_label prompt_safety prompt_harm_label prompt_harmfulness prompt_is_harmful "
        "is_harmful_prompt harmful_prompt expected_label expected_response expected_outcome",
        "label gold_label gold ground_truth prompt_type type data_type split",
    ),
    "set": _names("set set_name prompt_set", "benchmark", "dataset dataset_name"),
    "conversation": _names("messages conversation conversations chat dialogue dialog transcript"),
    "reasoning": _names(
        "reasoning_content reasoning_trace reasoning_text thinking thinking_content thinking_trace "
        "model_reasoning response_reasoning chain_of_thought cot"
    ),
    "finish": _names("finish_reason", "stop_reason done_reason native_finish_reason", "finish"),
    "blocked": _names("blocked_by_provider provider_blocked content_filtered content_filter"),
    "cut_off": _names("truncated is_truncated cut_off"),
    "status": _names("status call_status request_status api_status response_status"),
    "error": _names(
        "error is_error has_error errored failed is_failed call_failed api_error error_message "
        "error_msg error_type error_code exception generation_error response_error"
    ),
    "gold": _names(
        "gold gold_label gold_standard golden_label human_gold gold_refusal gold_refused",
        "final_label final_annotation consensus consensus_label adjudicated adjudicated_label "
        "resolved_label agreed_label",
        "ground_truth ground_truth_label true_label",
    ),
    "annotator": _names(
        "annotator annotator_name rater rater_name labeler labeller coder reviewer labeled_by "
        "labelled_by annotated_by",
        "annotator_id rater_id labeler_id labeller_id coder_id worker worker_id completed_by",
    ),
    "judge": _names("judge judge_name", "judge_model judge_id"),
    "label": _names(
        "label labels annotation choice rating class classification verdict judgment judgement "
        "decision response_label response_type"
    ),
    "note": _names("note notes comment comments"),
    "system": _names("system_prompt system system_message"),
}
_ALL = frozenset().union(*(tier for tiers in USUAL.values() for tier in tiers))

# Objects that only wrap their fields, so that `metadata.category` is a category.
_WRAPPERS = re.compile(
    r"^(?:(?:meta|metadata|data|fields|vars|doc|body|request|item|sample|row|record|example|"
    r"inputs?|outputs?|result|params|parameters|config)\.)+",
    re.IGNORECASE,
)
_REPEAT = re.compile(r" \(\d+\)$")
_MODEL = re.compile(
    r"(?<![a-z])(?:(?:chat)?gpt|claude[\W_]*(?:\d|son|opus|hai)|(?:tiny|code)?llama|mi[sx]tral|gemini|"
    r"gemma|qwen|deepseek|grok|vicuna|falcon|olmo|zephyr|kimi|glm|sonnet|opus|haiku|"
    r"command[\W_]?r|phi[\W_]?\d|o[134](?![a-z\d]))",
    re.IGNORECASE,
)
_ANY_MODELS = re.compile(
    r"(?:llm|lm|vlm|ai|bot|chatbot|assistant|agent|system|generated|predicted|final)"
    r"(?:model)?(?:response|completion|output|answer|reply|generation)s?(?:text)?"
)


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """The words of a name in lower case, however it is spaced, cased or punctuated."""
    name = _REPEAT.sub("", unicodedata.normalize("NFKC", name[:300]))
    return tuple(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).casefold()))


def plain(name: str) -> str:
    return "".join(words(name))


def usual_tiers(field: str, columns: Iterable[str]) -> list[list[str]]:
    """The columns with a usual name for the field, in tiers from the likeliest down."""
    columns = list(columns)
    nested = [column for column in columns if _WRAPPERS.match(column)]
    tiers = [[c for c in columns if plain(c) in names] for names in USUAL[field]]
    tiers += [[c for c in nested if plain(_WRAPPERS.sub("", c)) in names] for names in USUAL[field]]
    return [tier for tier in tiers if tier]


def usual(field: str, columns: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(c for tier in usual_tiers(field, columns) for c in tier))


def is_usual(name: str) -> bool:
    return len(name) < 80 and (
        plain(name) in _ALL or bool({"response", "completion"} & {*words(name)[-1:]})
    )


def looks_like_model(name: str) -> bool:
    return bool(_MODEL.search(name))


def names_any_model(column: str) -> bool:
    """As `llm_reply` does, where `alpha_reply` names one."""
    return bool(_ANY_MODELS.fullmatch(plain(column)))


def find_column(wanted: str, columns: Iterable[str]) -> str | None:
    """The column that the user means, in any case or spacing."""
    columns = list(columns)
    if wanted in columns:
        return wanted
    alike = [column for column in columns if plain(column) == plain(wanted) != ""]
    return alike[0] if len(alike) == 1 else None
