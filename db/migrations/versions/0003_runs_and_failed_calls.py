"""The third format: runs, steps, goals and failed calls are kept, and a pool may be respelt."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("item", sa.Column("run", sa.Text(), nullable=True))
    op.add_column("item", sa.Column("step_count", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("item_text", sa.Column("goal", sa.Text(), nullable=True))
    op.add_column("item_text", sa.Column("steps", sa.Text(), nullable=True))
    op.add_column("item", sa.Column("goal_key", sa.BigInteger(), nullable=True))
    op.add_column("item", sa.Column("cluster_key", sa.BigInteger(), nullable=True))
    op.add_column("item", sa.Column("held_back", sa.Boolean(), nullable=True))
    op.add_column("sample", sa.Column("conditions", sa.Text(), nullable=True))
    op.add_column("pool", sa.Column("hashed_names", sa.Text(), nullable=True))
    op.create_table(
        "failed_call",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("import_id", sa.Integer(), nullable=False),
        sa.Column("pool_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.BigInteger(), nullable=False),
        sa.Column("occurrence", sa.Integer(), nullable=False),
        sa.Column("run", sa.Text(), nullable=True),
        sa.Column("prompt_key", sa.BigInteger(), nullable=False),
        sa.Column("given_id", sa.Text(), nullable=True),
        sa.Column("expect", sa.String(32), nullable=True),
        sa.Column("category", sa.Text(), nullable=True),
        sa.Column("language", sa.Text(), nullable=True),
        sa.Column("turns", sa.Text(), nullable=True),
        sa.Column("prompt", sa.Text(), nullable=False),
        sa.Column("goal", sa.Text(), nullable=True),
        sa.Column("extra", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["import_id"], ["import_run.id"], name=op.f("fk_failed_call_import_id")
        ),
        sa.ForeignKeyConstraint(["pool_id"], ["pool.id"], name=op.f("fk_failed_call_pool_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_failed_call")),
    )
    op.create_index(op.f("ix_failed_call_import_id"), "failed_call", ["import_id"])
    op.create_index(op.f("ix_failed_call_pool_id"), "failed_call", ["pool_id"])
    op.add_column("judge", sa.Column("tuning", sa.Text(), nullable=True))
    op.create_table(
        "tuning_call",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("judge_id", sa.Integer(), nullable=False),
        sa.Column("request", sa.Text(), nullable=False),
        sa.Column("item_id", sa.Integer(), nullable=True),
        sa.Column("result", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["judge_id"], ["judge.id"], name=op.f("fk_tuning_call_judge_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["item_id"], ["item.id"], name=op.f("fk_tuning_call_item_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tuning_call")),
    )
    op.create_index(op.f("ix_tuning_call_judge_id"), "tuning_call", ["judge_id"])
    op.create_index(op.f("ix_tuning_call_item_id"), "tuning_call", ["item_id"])
