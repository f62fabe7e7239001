"""What the second format corrects in a study of the first."""

from sqlalchemy import text

from tests.storage.test_upgrades import thaw

SAMPLES = text("SELECT sample, draw_rank, drawn_after_import FROM item ORDER BY id LIMIT 3")


def test_only_gold_that_nobody_drew_or_declared_leaves_the_sample(place, opened):
    location = thaw("0001", place("sqlite"))
    inferred, declared, drawn = ("random", None, 1), ("random", None, None), ("random", 999, 1)
    with opened(location, migrate=False).engine.begin() as connection:
        item_ids = connection.scalars(text("SELECT id FROM item ORDER BY id LIMIT 3")).all()
        for item_id, values in zip(item_ids, (inferred, declared, drawn), strict=True):
            connection.exec_driver_sql(
                "UPDATE item SET sample = ?, draw_rank = ?, drawn_after_import = ? WHERE id = ?",
                (*values, item_id),
            )
    with opened(location).read() as session:
        assert session.exec(SAMPLES).all() == [("unknown", None, None), declared, drawn]
