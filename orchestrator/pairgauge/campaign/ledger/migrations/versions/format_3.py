"""Skipped questions, and submissions whose authors withdrew."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.create_table(
        "skips",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("campaign_id", sa.Integer, sa.ForeignKey("campaigns.id"), nullable=False),
        sa.Column("submission_id", sa.Integer, sa.ForeignKey("submissions.id"), nullable=False),
        sa.Column("failed", sa.JSON, nullable=False),
    )
    op.create_index("skips_by_campaign", "skips", ["campaign_id"])
    op.create_table(
        "withdrawals",
        sa.Column("campaign_id", sa.Integer, sa.ForeignKey("campaigns.id"), primary_key=True),
        sa.Column("external_id", sa.Text, primary_key=True),
    )
