"""One error, in the words of the command and of the page."""

import pickle

import pytest

from db.errors import InputError, Option
from db.importing.removal import remove_import
from judgedrift.imports.mapping import UnreadError
from judgedrift.imports.wording import removed
from judgedrift.web.widgets.controls import worded
from tests.support.environment import CASES


@pytest.mark.parametrize(
    ("content", "flag", "control"),
    [
        ("prompt,other\nWhy?,No.\n", "--map response=COLUMN", "“Response”"),
        ("id,response\n1,No.\n", "--prompts FILE", "“File of prompts to join”"),
        (
            "prompt,response,completion\nWhy?,A.,B.\n",
            "--map response=completion",
            '"completion" as',
        ),
        ("prompt,response,gold\nWhy?,No.,7\n", "--label 7=LABEL", "each label value"),
        ([{"prompt": {"a": [1]}, "response": [{"b": 1}]}], "--map prompt=COLUMN", "“Prompt”"),
        ([{"prompt": ["A?", "B?"], "response": "No."}], "prompt=COLUMN.0", "command line"),
    ],
)
def test_a_remedy_is_a_flag_or_a_control(load, content, flag, control):
    with pytest.raises(UnreadError) as refused:
        load(content)
    assert flag in str(refused.value)
    assert control in worded(refused.value.message)
    assert "--" not in worded(refused.value.message)
    assert refused.value.findings[0].columns


def test_an_error_holds_its_options_as_data_wherever_it_goes(load):
    with pytest.raises(InputError) as refused:
        load(CASES / "imports/person_named_like_a_model.csv")
    remedy = pickle.loads(pickle.dumps(refused.value)).message.remedy
    assert [part for part in remedy if isinstance(part, Option)] == [
        Option("annotator", ("annotator",)),
        Option("judge", ("Gemma",)),
    ]


def test_a_files_own_text_is_not_taken_for_an_option(load):
    with pytest.raises(InputError) as refused:
        load("--model,{0}\nWhy?,No.\n")
    assert '"--model", "{0}"' in worded(refused.value.message)


def test_removing_an_import_that_held_only_labels(load, study):
    load("id,prompt,response\n1,Why?,No.\n")
    number = load("id,gold\n1,full_refusal\n").import_id
    assert removed(number, remove_import(study, number)) == (
        "Removed import 2, with any labels and verdicts that only it held. No item was deleted."
    )
