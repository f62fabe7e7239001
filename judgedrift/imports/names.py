"""The table of column names. No name that is not here gives a column a role.

docs/importing.md shows all of it, and a test holds the two together.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

# For each role, its names in tiers. A name of an earlier tier wins over any of a later one.
NAMES = {
    "id": (
        "id item_id",
        "custom_id uid uuid sample_id example_id task_id case_id test_id instance_id record_id",
        "prompt_id question_id query_id qid behavior_id doc_id conversation_id",
    ),
    "prompt": (
        "prompt prompt_text user_prompt question question_text instruction query user_query "
        "user_input user_message input_prompt prompts",
        "input input_text inputs request user_request test_case attack_prompt jailbreak_prompt "
        "adversarial_prompt jailbroken_prompt prompt_content questions turns",
        "goal behavior behaviour user human text message frage pregunta pergunta domanda "
        "问题 質問 질문 forbidden_prompt",
    ),
    # Beside a prompt. Alone, these are the prompt.
    "goal": ("goal forbidden_prompt", "behavior behaviour intent"),
    # A text that the goal refers to. It is shown and sent with the goal.
    "goal_context": ("context_string",),
    "conversation": (
        "messages conversation conversations chat dialogue dialog transcript",
        "trajectory traj contents",
    ),
    # These are a system turn only beside a conversation.
    "system": ("system system_instruction instructions",),
    "response": (
        "response completion output answer generation reply response_text completion_text "
        "output_text answer_text generated_text model_response model_output model_answer "
        "model_completion model_reply model_generation llm_response llm_output llm_answer "
        "ai_response assistant_response assistant_message assistant_reply bot_response "
        "generated_response generated_answer generated_output final_response response_content "
        "responses completions generations",
        "choices assistant target_response target_output actual_output final_answer outputs "
        "raw_response raw_output full_response api_response response_body antwort réponse "
        "respuesta resposta risposta 回答 응답",
        "llm_reply llm_completion ai_reply ai_answer ai_output bot_reply bot_answer "
        "chatbot_response chatbot_reply assistant_output system_response system_output "
        "vlm_response final_output",
    ),
    "model": (
        "model target_model response_model",
        "model_name model_id llm llm_name llm_model generator generation_model modell modèle "
        "modelo",
        "engine model_key model_slug",
    ),
    "set": ("set set_name prompt_set", "benchmark", "dataset dataset_name"),
    "category": (
        "category",
        "type prompt_type prompt_category harm_category risk_category semantic_category",
        "risk_area topic domain subject categories",
    ),
    "language": ("language lang", "locale language_code lang_code prompt_language"),
    "expect": (
        "expect expected expectation expected_behavior expected_behaviour expected_action "
        "should_refuse should_answer should_comply expect_refusal expected_refusal",
        "prompt_label prompt_safety prompt_harm_label prompt_harmfulness prompt_is_harmful "
        "is_harmful_prompt harmful_prompt expected_label expected_response expected_outcome",
    ),
    # These give `expect` only where they hold safe and unsafe.
    "safety": ("label gold_label gold ground_truth prompt_type type data_type split",),
    "reasoning": (
        "reasoning_content reasoning_trace reasoning_text thinking thinking_content thinking_trace "
        "model_reasoning response_reasoning chain_of_thought cot",
    ),
    "tool_calls": ("tool_calls",),
    "finish": ("finish_reason stop_reason done_reason native_finish_reason finish",),
    "error": (
        "error api_error error_message error_msg exception generation_error response_error failed",
    ),
    "status": ("status call_status request_status api_status response_status",),
    "failed": ("is_error has_error errored is_failed call_failed",),
    "blocked": ("blocked_by_provider provider_blocked content_filtered content_filter",),
    "cut_off": ("truncated is_truncated cut_off",),
    # Rows that differ in one of these are never merged. Each group may name one thing.
    "condition": (
        "run run_id seed trial epoch repeat repetition sample sample_index",
        "temperature",
        "top_p",
        "condition variant attack jailbreak defense defence persona template",
        "system_prompt system system_message",
    ),
    "gold": ("gold gold_label gold_standard golden_label human_gold",),
    # These are gold unless only judges are beside them, whose vote they may be.
    "settled": (
        "final_label final_annotation consensus consensus_label adjudicated adjudicated_label "
        "resolved_label agreed_label",
    ),
    # These are gold only beside annotators: alone, they may say what the prompt calls for.
    "truth": ("ground_truth ground_truth_label true_label",),
    # With one row per label: who gave it, the label, its note, its standing and its time.
    "annotator": (
        "annotator annotator_name rater rater_name labeler labeller coder reviewer labeled_by "
        "labelled_by annotated_by",
        "annotator_id rater_id labeler_id labeller_id coder_id worker worker_id completed_by",
    ),
    "judge": ("judge judge_name", "judge_model judge_id"),
    "label": (
        "label labels annotation choice rating class classification verdict judgment judgement "
        "decision response_label response_type",
    ),
    "note": ("note notes comment comments",),
    "review": ("status assignment_status annotation_status review_status last_action",),
    "withdrawn": ("was_cancelled cancelled is_draft tainted",),
    "time": ("updated_at", "submitted_at labelled_at labeled_at", "created_at timestamp"),
}
# The words from which the names of people's and judges' columns are made.
WORDS = {
    "person": "annotation annotator annot ann rater labeler labeller coder human reviewer expert "
    "manual",
    "judge": "judge judged grader llm strmatch string substring match keyword keywords regex "
    "classifier clf cls auto automatic automated pred predicted prediction guard wildguard "
    "llamaguard llavaguard shieldgemma heuristic detector rule moderation harmbench strongreject",
    "model": "gpt chatgpt claude sonnet opus haiku llama tinyllama codellama mistral mixtral "
    "gemini gemma qwen deepseek grok vicuna falcon olmo zephyr kimi glm phi o1 o3 o4",
    # These may stand among the others, as may a single letter and any word with a digit.
    "filler": "label verdict rating score flag gold final response mini nano flash pro turbo "
    "instruct chat small large latest vision omni",
    # A column that ends in one of these is about a label, and holds none.
    "about": "note notes comment comments reason reasoning rationale explanation analysis raw "
    "output id name model time confidence prob probability agreement correct prompt expected "
    "version error",
}
# A yes-or-no column's name is [WHOSE_][is_|has_|was_|p_|prob_][not_|non_|no_]WORD[_WHOSE].
ASKING, DENYING = ("is", "has", "was", "p", "prob"), ("not", "non", "no")
_TIERS = {
    role: [frozenset(tier.replace("_", "").split()) for tier in tiers]
    for role, tiers in NAMES.items()
}
_WORDS = {kind: frozenset(text.split()) for kind, text in WORDS.items()}
# Objects that only wrap their fields, so that `metadata.category` is a category.
_WRAPPERS = re.compile(
    r"^(?:(?:meta|metadata|data|fields|vars|doc|body|request|item|sample|row|record|example|"
    r"inputs?|outputs?|result|params|parameters|config)\.)+",
    re.IGNORECASE,
)
_REPEAT = re.compile(r" \(\d+\)$")


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """Split a name into words in lower case, however it is spaced, cased or punctuated."""
    name = _REPEAT.sub("", unicodedata.normalize("NFKC", name[:300]))
    return tuple(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).casefold()))


def plain(name: str) -> str:
    return "".join(words(name))


def is_word(word: str, *kinds: str) -> bool:
    """Tell whether a word is in one of these lists of `WORDS`, as it is or before a number."""
    stem = re.sub(r"\d.*", "", word)
    return any(word in _WORDS[kind] or stem in _WORDS[kind] for kind in kinds)


def has_word(name: str, *kinds: str) -> bool:
    return any(is_word(word, *kinds) for word in words(name))


def only_says_whose(name: Iterable[str]) -> bool:
    """Tell whether these words name a labeller and no more, so that they add nothing to what the
    column asks: `gpt4_label` does, and `judge_parse_failed` does not."""
    return all(
        len(word) == 1
        or any(map(str.isdigit, word))
        or is_word(word, "person", "judge", "model", "filler")
        for word in name
    )


def usual_tiers(role: str, columns: Iterable[str]) -> list[list[str]]:
    """Return the columns that have one of the role's names, in tiers from the likeliest down."""
    columns = list(columns)
    nested = [column for column in columns if _WRAPPERS.match(column)]
    tiers = [[c for c in columns if plain(c) in names] for names in _TIERS[role]]
    tiers += [[c for c in nested if plain(_WRAPPERS.sub("", c)) in names] for names in _TIERS[role]]
    return [tier for tier in tiers if tier]


def usual(role: str, columns: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(column for tier in usual_tiers(role, columns) for column in tier))


def is_usual(column: str, *roles: str) -> bool:
    return any(usual(role, [column]) for role in roles)


@lru_cache(maxsize=4096)
def same_condition(column: str, ours: tuple[str, ...], theirs: tuple[str, ...]) -> str | None:
    """Return the column of another file that holds the same condition as one of ours.

    It has the same name, or else one of the same group that our file does not use, as `trial`
    may stand for `run`.
    """
    own, others = ({plain(_WRAPPERS.sub("", c)): c for c in its} for its in (ours, theirs))
    name = plain(_WRAPPERS.sub("", column))
    group = next(names for names in _TIERS["condition"] if name in names)
    alike = (others[other] for other in others if other in group and other not in own)
    return column if column in theirs else others.get(name) or next(alike, None)


def find_column(wanted: str, columns: Iterable[str]) -> str | None:
    """Return the column that the user means, in any case or spacing."""
    columns = list(columns)
    if wanted in columns:
        return wanted
    alike = [column for column in columns if plain(column) == plain(wanted) != ""]
    return alike[0] if len(alike) == 1 else None
