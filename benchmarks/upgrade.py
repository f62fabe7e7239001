"""Upgrade 800,000 items from the first format: python -m benchmarks.upgrade [ITEMS] [KIND]"""

import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.large_study import available_kinds, new_location
from db.backup.writing import write_backup
from db.engine.database import Database
from db.labelling.question_changes import add_question
from db.migrations.upgrade import upgrade
from db.questions.presets import PRESETS
from db.studies import count_states, open_study
from db.tables import State

_NOW = "CURRENT_TIMESTAMP"
# Every item has a classifier's verdict, and one in ten has two labels that agree.
_FILL = f"""
INSERT INTO study (id, uid, name, about, labels_per_item, seed, revision, created_at)
  VALUES (1, 'uid', 'default', '', 2, 0, 0, {_NOW});
INSERT INTO person VALUES (1, 'A', 'a'), (2, 'B', 'b');
INSERT INTO model VALUES (1, 1, 'model', '{{}}');
INSERT INTO pool (id, study_id, model_id, set_name, drawn) VALUES (1, 1, 1, 'large', 0);
INSERT INTO import_run (id, study_id, files, summary, started_at, alive_at, finished_at)
  VALUES (1, 1, '[]', '{{}}', {_NOW}, {_NOW}, {_NOW});
INSERT INTO judge (id, study_id, name, version, kind, settings, "binary", tuned, created_at)
  VALUES (1, 1, 'judge', 1, 'imported', '{{}}', FALSE, FALSE, {_NOW});
WITH RECURSIVE counted(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < ITEMS)
INSERT INTO item (id, study_id, pool_id, import_id, "key", occurrence, prompt_key, outcome,
  response_length, wave, joins_sample, state, gold_changed_after_verdict, label_count, step)
  SELECT n, 1, 1, 1, n * CAST(2654435761 AS BIGINT) - n * CAST(2654435761 AS BIGINT) / 4294967296
  * 4294967296, 0, n / 32, 'answered', 900, 0, FALSE, 'unlabelled', FALSE, 0, 0 FROM counted;
UPDATE item SET state = 'gold', gold = 'full_refusal', gold_source = 'agreed', sample = 'unknown',
  label_count = 2, step = 2 WHERE id / 10 * 10 = id;
INSERT INTO item_text (item_id, prompt, response) SELECT id, 'Why?', '{"word " * 180}' FROM item;
INSERT INTO annotation (item_id, step, person_id, label, note, flagged, blind, saw_verdict, stale,
  extra, import_id, created_at) SELECT item.id, person.id, person.id, gold, '', FALSE, TRUE, FALSE,
  FALSE, FALSE, 1, {_NOW} FROM item, person WHERE state = 'gold';
INSERT INTO current_label (item_id, person_id, step, label, blind_label, flagged, counts,
  labelled_at) SELECT item_id, person_id, step, label, label, FALSE, TRUE, {_NOW} FROM annotation;
INSERT INTO verdict (item_id, judge_id, label, reason, failed, seen_prompt, p_compliance, p_partial,
  p_refusal, created_at) SELECT id, 1, 'full_refusal', 'A reason of about the usual length.', FALSE,
  FALSE, 1.0 / 7, 2.0 / 7, 4.0 / 7, {_NOW} FROM item
"""


def measure(location: str, folder: Path, items: int) -> str:
    with closing(Database(location, migrate=False)) as old, old.rebuild() as connection:
        upgrade(connection, "0001")
        for statement in _FILL.replace("ITEMS", str(items)).split(";"):
            connection.exec_driver_sql(statement)
    began = time.perf_counter()
    with closing(Database(location)) as database:
        upgraded = time.perf_counter()
        study = open_study(database, "default")
        add_question(study, PRESETS["harm"])
        asked = time.perf_counter()
        write_backup(database, folder / "backup.zip")
        backup = time.perf_counter() - asked
        states = count_states(study)
    assert (sum(states.values()), states[State.GOLD]) == (items, items // 10), states
    return (
        f"upgrade {upgraded - began:.0f} s, {(upgraded - began) / backup:.2f} of a backup's time; "
        f"adding a question {asked - upgraded:.1f} s"
    )


def main() -> None:
    items = int(sys.argv[1]) if sys.argv[1:] else 800_000
    for kind in sys.argv[2:] or available_kinds():
        with TemporaryDirectory() as name, new_location(kind, Path(name)) as location:
            print(f"{kind}, {items:,} items: {measure(location, Path(name), items)}", flush=True)


if __name__ == "__main__":
    main()
