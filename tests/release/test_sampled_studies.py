"""The samples that 481e758 inferred give the same estimates once they are stored.

That release made the twelve studies from made-up items, by random runs of imports, declared
samples, labels on chosen items and labelling from the queue. The JSON holds its own figures,
of which the intervals are not compared: a better interval is no break.
"""

import json
import lzma
from contextlib import closing
from pathlib import Path

import pytest

from db.engine.database import Database
from db.labels import Label
from db.studies import open_study
from tests.exports.report.made import report_on
from tests.support.studies import join, label_queue

HERE = Path(__file__).parent


@pytest.fixture
def old_file(tmp_path):
    path = tmp_path / "old.db"
    path.write_bytes(lzma.decompress((HERE / "sampled_studies.db.xz").read_bytes()))
    return path


@pytest.mark.slow
def test_every_rate_is_as_it_was(old_file):
    with closing(Database(old_file)) as database:
        for name, then in json.loads((HERE / "sampled_studies.json").read_text()).items():
            report = report_on(open_study(database, name))
            rows = [rate for rate in report.rates if rate.source == "gold"] + report.corrected
            for row, (model, expect, value, *_) in zip(rows, then, strict=True):
                assert (row.model, row.expect) == (model, expect), name
                if row.missing.unlabelled and row.method == "corrected":
                    # That release took the judge's word for answers that no sample covers.
                    assert row.missing.least <= value <= row.missing.most, name
                else:
                    assert row.positive.value == value, name


def test_the_queue_goes_on_and_adds_to_the_old_sample(old_file):
    with closing(Database(old_file)) as database:
        study = open_study(database, "s1")
        before = report_on(study)
        for person in join(study, "Ada", "Ben"):
            label_queue(person, lambda card: Label(card.response), 10)
        added = report_on(study).counts.gold - before.counts.gold
        assert added >= 10
        after = report_on(study)
        assert sum(row.n_gold for row in after.corrected) >= added + sum(
            row.n_gold for row in before.corrected
        )
