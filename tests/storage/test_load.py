import pytest

from tests.storage.load import run_load


@pytest.mark.slow
def test_no_label_is_lost_or_doubled_when_servers_are_killed(location, tmp_path):
    """`benchmarks.load` is the same at full size."""
    outcome = run_load(location, tmp_path, people=10, kills=2, items=3_200, pause=0.05)
    assert outcome.faults == []
    assert outcome.counts["labels"] >= 20
    assert min(outcome.counts[what] for what in ("imports", "judge runs", "server down")) > 0
