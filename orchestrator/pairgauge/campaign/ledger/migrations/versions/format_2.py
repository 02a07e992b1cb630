"""Indexes with which a round, and `status`, read no row of the rounds before."""

from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.drop_index("ix_submissions_rater_id", "submissions")
    op.create_index("submissions_by_rater", "submissions", ["rater_id", "external_id"])
    op.create_index("submissions_by_problem", "submissions", ["campaign_id", "problem"])
    op.drop_index("payments_by_state", "payments")
    op.create_index("payments_by_state", "payments", ["campaign_id", "state", "amount"])
    op.drop_index("visits_by_person", "visits")
    op.create_index("visits_by_person", "visits", ["campaign_id", "person", "state"])
