"""The second format."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _forget_inferred_samples()


def _forget_inferred_samples() -> None:
    """The first format calls a fully labelled file random, though nobody drew or declared it."""
    op.execute(
        "UPDATE item SET sample = 'unknown', drawn_after_import = NULL "
        "WHERE sample = 'random' AND draw_rank IS NULL AND drawn_after_import IS NOT NULL"
    )
