"""Skips, withdrawals, the overdraft, choices, participation, and columns in place of `memos`."""

from typing import Any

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
    op.create_index("visits_by_state", "visits", ["campaign_id", "state"])
    op.add_column("questions", sa.Column("c", sa.Integer))
    for name in ("answers", "checks"):
        with op.batch_alter_table(name) as given:
            given.add_column(sa.Column("c", sa.Integer))
            given.alter_column("rating", existing_type=sa.Double, nullable=True)
    for name in ("crowd_variance", "r_hat", "feature_share"):
        op.add_column("rounds", sa.Column(name, sa.Double))
    op.create_table(
        "features",
        sa.Column("campaign_id", sa.Integer, sa.ForeignKey("campaigns.id"), primary_key=True),
        sa.Column("description", sa.Text, nullable=False),
        sa.Column("arrays", sa.LargeBinary, nullable=False),
    )
    op.create_index("raters_by_exclusion", "raters", ["campaign_id", "excluded"])
    op.create_index("raters_by_import", "raters", ["campaign_id", "imported"])
    _mark_rounds()
    _replace_memos()
    _add_participation()


def _add_participation() -> None:
    def serial(name: str, *columns: sa.schema.SchemaItem) -> None:
        campaign = sa.Column(
            "campaign_id", sa.Integer, sa.ForeignKey("campaigns.id"), nullable=False
        )
        op.create_table(name, sa.Column("id", sa.Integer, primary_key=True), campaign, *columns)

    def columns(kind: Any, *names: str, nullable: bool = False) -> list[sa.Column[Any]]:
        return [sa.Column(name, kind, nullable=nullable) for name in names]

    def of_submission(name: str, *columns: sa.Column[Any]) -> None:
        refers = sa.ForeignKey("submissions.id")
        serial(name, sa.Column("submission_id", sa.Integer, refers, nullable=False), *columns)
        op.create_index(f"ix_{name}_submission_id", name, ["submission_id"])

    op.add_column("visits", sa.Column("parameters", sa.JSON))
    op.create_table(
        "wordings",
        sa.Column("campaign_id", sa.Integer, sa.ForeignKey("campaigns.id"), primary_key=True),
        sa.Column("digest", sa.Text, primary_key=True),
        *columns(sa.Text, "text"),
    )
    op.create_table(
        "erasures",
        sa.Column("campaign_id", sa.Integer, sa.ForeignKey("campaigns.id"), primary_key=True),
        sa.Column("digest", sa.Text, primary_key=True),
        *columns(sa.Text, "alias"),
    )
    serial(
        "consents",
        *columns(sa.Text, "worker", "wording"),
        *columns(sa.Double, "agreed_at"),
        sa.UniqueConstraint("campaign_id", "worker", "wording", name="one_consent_per_wording"),
    )
    of_submission("responses", *columns(sa.Text, "kind", "name", "value"))
    of_submission(
        "trials",
        *columns(sa.Text, "role", nullable=True),
        *columns(sa.Integer, "a", "b"),
        *columns(sa.Integer, "c", "position", nullable=True),
        *columns(sa.Double, "rating", "low", "high", "seconds", "answered_at", nullable=True),
        *columns(sa.Boolean, "skipped", "counted"),
        *columns(sa.Boolean, "passed", nullable=True),
        *columns(sa.JSON, "choice", "plays", nullable=True),
    )


def _mark_rounds() -> None:
    """Gives each round its last answer, from the number of answers that it had."""
    op.add_column(
        "rounds", sa.Column("last_answer_id", sa.Integer, nullable=False, server_default="0")
    )
    op.execute(
        """UPDATE rounds SET last_answer_id = numbered.id
        FROM (SELECT id, campaign_id, row_number() OVER (PARTITION BY campaign_id ORDER BY id) AS n
              FROM answers) AS numbered
        WHERE numbered.campaign_id = rounds.campaign_id AND numbered.n = rounds.answers"""
    )
    op.create_index("rounds_by_answer", "rounds", ["campaign_id", "last_answer_id"])


def _replace_memos() -> None:
    for name in ("subfolder", "currency", "ratings_digest", "runner", "join_url", "books_check"):
        op.add_column("campaigns", sa.Column(name, sa.Text))
    for name in ("simulated", "selecting", "only_pay_changed"):
        flag = sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())
        op.add_column("campaigns", flag)
    tables = _create_state_tables()

    memos = sa.table("memos", *map(sa.column, ["campaign_id", "name"]), sa.column("value", sa.JSON))
    by_campaign: dict[int, dict[str, Any]] = {}
    for campaign_id, name, value in op.get_bind().execute(memos.select()).all():
        if value is not None:
            by_campaign.setdefault(campaign_id, {})[name] = value
    for campaign_id, found in by_campaign.items():
        _fill_campaign(campaign_id, found)
        for table, row in _state_rows(found):
            op.get_bind().execute(tables[table].insert().values(campaign_id=campaign_id, **row))
    op.drop_table("memos")


def _create_state_tables() -> dict[str, sa.Table]:
    def required(name: str, kind: Any, default: Any = None) -> sa.Column[Any]:
        return sa.Column(name, kind, nullable=False, default=default)

    columns: dict[str, list[sa.Column[Any]]] = {
        "testers": [required("tasks", sa.Integer), required("offered", sa.JSON)],
        "sibling_scores": [
            sa.Column("share", sa.Text, primary_key=True),
            sa.Column("sibling", sa.Text, primary_key=True),
            required("version", sa.JSON),
            required("workers", sa.JSON),
        ],
        "page_state": [
            required("port", sa.Integer),
            required("link", sa.Text),
            required("secret", sa.Text),
        ],
        "mturk_state": [
            sa.Column("qualification_id", sa.Text),
            required("sandbox_created", sa.Boolean, False),
        ],
        "prolific_state": [
            required("studies", sa.JSON, []),
            sa.Column("current", sa.Text),
            required("held", sa.Boolean, False),
            required("halted", sa.Boolean, False),
            required("undone", sa.Integer, 0),
            sa.Column("barred_group", sa.Text),
            sa.Column("capped_group", sa.Text),
            sa.Column("capped", sa.JSON),
            required("closed_tasks", sa.JSON, []),
            required("page_seen", sa.Double, 0),
            sa.Column("lease", sa.Text),
            required("leased_until", sa.Double, 0),
        ],
    }
    return {
        name: op.create_table(
            name,
            sa.Column("campaign_id", sa.Integer, sa.ForeignKey("campaigns.id"), primary_key=True),
            *own,
        )
        for name, own in columns.items()
    }


def _fill_campaign(campaign_id: int, memos: dict[str, Any]) -> None:
    values: dict[str, Any] = {name: memos.get(name) for name in ("currency", "runner", "join_url")}
    values |= {name: bool(memos.get(name)) for name in ("simulated", "selecting")}
    values["ratings_digest"] = memos.get("ratings")
    campaigns = sa.table("campaigns", *map(sa.column, ["id", *values]))
    op.get_bind().execute(campaigns.update().where(campaigns.c.id == campaign_id).values(values))


def _state_rows(memos: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """By table. The memos `barred WORKER` are left out: they were copies of `standings`."""

    def renamed(columns: dict[str, str]) -> dict[str, Any]:
        return {column: memos[memo] for memo, column in columns.items() if memo in memos}

    prolific = {f"prolific {name}": name for name in ("studies", "current", "held", "page_seen")}
    prolific |= {"prolific group": "barred_group", "prolific closed tasks": "closed_tasks"}
    turn, page = memos.get("prolific turn"), memos.get("page")
    lease = {"lease": turn["token"] or None, "leased_until": turn["until"]} if turn else {}
    mturk = {"mturk qualification": "qualification_id", "sandbox created": "sandbox_created"}
    rows = [
        ("testers", memos.get("testers")),
        ("page_state", page and page | {"port": int(page["port"])}),
        ("mturk_state", renamed(mturk)),
        ("prolific_state", renamed(prolific) | lease),
    ]
    for name, value in memos.items():
        share, _, sibling = name.partition(" of sibling ")
        if share in ("rewards", "choices"):
            rows.append(("sibling_scores", {"share": share, "sibling": sibling, **value}))
    return [(table, row) for table, row in rows if row]
