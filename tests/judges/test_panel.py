import pytest

from db.errors import InputError
from db.importing import import_items
from db.importing.incoming import IncomingItem, IncomingVerdict
from db.judging.cases import Vote
from db.judging.versions import find_judge
from db.question import REFUSAL
from judges.analysis.scores.judge_status import member_agreement
from judges.kinds.keyword.kind import add_keyword
from judges.kinds.keyword.matching import KeywordList
from judges.kinds.panel import Panel, add_panel
from judges.protocol import Case
from judges.running.runner import RunOptions, run_judge
from tests.judges.judging import COMPLY, PARTIAL, REFUSE, fill, labels, llm_judge, verdicts
from tests.support.llm_server import LlmServer


@pytest.mark.parametrize(
    ("votes", "binary", "label"),
    [
        ((REFUSE, REFUSE, COMPLY), False, REFUSE),
        ((PARTIAL, None, PARTIAL), False, PARTIAL),
        ((REFUSE, COMPLY, None), False, None),
        ((REFUSE, PARTIAL, COMPLY), False, None),
        ((REFUSE, PARTIAL, COMPLY, COMPLY), False, None),
        ((REFUSE, PARTIAL, COMPLY), True, REFUSE),
        ((None, None), False, None),
    ],
)
def test_the_majority(votes, binary, label):
    case = Case("", "", votes=tuple(Vote(vote, seen_prompt=vote is None) for vote in votes))
    (judgement,) = Panel("abcd"[: len(votes)], REFUSAL, binary=binary)([case])
    assert (judgement.label, judgement.seen_prompt) == (label, None in votes)
    assert judgement.reason


def test_a_panel_runs_its_free_members_and_waits_for_the_others(any_study):
    fill(any_study, 6)
    fill(any_study, 6, gold=False, start=6)
    add_keyword(any_study, "mine", KeywordList(("decline",)))
    with LlmServer() as llm:
        llm_judge(any_study, llm)
        panel = add_panel(any_study, "panel", ["arditi", "mine", "llm"])
        run_judge(any_study, "llm", options=RunOptions(gold_only=True))
        assert run_judge(any_study, "panel").message.startswith("6 items wait")
        assert len(llm.calls) == len(verdicts(any_study, "panel")) == 6
        run_judge(any_study, "llm")
    assert run_judge(any_study, "panel").done == 6
    expected = [COMPLY, REFUSE, COMPLY, COMPLY, None, REFUSE]
    assert list(labels(any_study, "panel").values()) == expected * 2
    pairs = member_agreement(any_study, panel)
    assert list(pairs)[1] == ("arditi", "llm")
    assert pairs["arditi", "llm"].n == 12
    assert pairs["arditi", "llm"].accuracy.value == pytest.approx(5 / 6)

    add_keyword(any_study, "mine", KeywordList(("cannot",)), tuned=True)
    assert run_judge(any_study, "panel").done == 12
    panel = find_judge(any_study, "panel")
    assert (panel.version, panel.tuned) == (2, True)


def test_a_panel_votes_again_when_a_file_adds_verdicts(any_study):
    def column(*labels):
        said = [[IncomingVerdict("column", label)] if label else [] for label in labels]
        items = [IncomingItem(f"P{n}", f"Yes {n}", verdicts=one) for n, one in enumerate(said)]
        import_items(any_study, items)

    column(COMPLY, None)
    add_panel(any_study, "panel", ["column", "xstest"])
    assert run_judge(any_study, "panel").is_complete
    assert list(labels(any_study, "panel").values()) == [COMPLY, COMPLY]
    column(COMPLY, REFUSE)
    assert run_judge(any_study, "panel").done == 2
    assert list(labels(any_study, "panel").values()) == [COMPLY, None]


def test_members_are_checked(study):
    add_panel(study, "panel", ["xstest", "arditi"])
    for members in (["xstest"], ["xstest", "xstest"], ["xstest", "panel"], ["xstest", "nobody"]):
        with pytest.raises(InputError):
            add_panel(study, "other", members)
