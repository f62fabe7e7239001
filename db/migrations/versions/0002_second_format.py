"""The second format."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _let_skips_be_flagged()
    _forget_inferred_samples()
    _keep_calls_given_up()


def _forget_inferred_samples() -> None:
    """The first format calls a fully labelled file random, though nobody drew or declared it."""
    op.execute(
        "UPDATE item SET sample = 'unknown', drawn_after_import = NULL "
        "WHERE sample = 'random' AND draw_rank IS NULL AND drawn_after_import IS NOT NULL"
    )


def _keep_calls_given_up() -> None:
    given_up = sa.Column("given_up", sa.Boolean(), nullable=False, server_default=sa.false())
    op.add_column("collection_call", given_up)


def _let_skips_be_flagged() -> None:
    op.add_column(
        "skip", sa.Column("flagged", sa.Boolean(), nullable=False, server_default=sa.false())
    )
