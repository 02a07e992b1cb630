"""Skipped questions, submissions whose authors withdrew, and the overdraft."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    with op.batch_alter_table("campaigns") as campaigns:
        campaigns.add_column(
            sa.Column("overdraft", sa.BigInteger, nullable=False, server_default="0")
        )
        campaigns.drop_constraint("within_budget", type_="check")
        campaigns.create_check_constraint(
            "within_budget", "reserved >= 0 AND spent + reserved <= budget + overdraft"
        )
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
