"""One row for each of a campaign's raters."""

import numpy as np
import pandas as pd
from sqlalchemy import Connection, func, select

from pairgauge.answers import Answers
from pairgauge.arrays import pair_numbers
from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.standings import checks
from pairgauge.campaign.quality import evidence
from pairgauge.campaign.quality.notes import add_notes
from pairgauge.campaign.records.screening import PASSED
from pairgauge.campaign.records.testers import tester_pairs
from pairgauge.campaign.views import frames
from pairgauge.raters.by_rater import correlations
from pairgauge.raters.profile import describe_groups, profile
from pairgauge.raters.testers import tester_results
from pairgauge.results.estimate import Estimate

# A share of the usual rater's time. Speed is only ever pointed out: some people are quick.
HASTY = 0.25
CHECKS = {"gold": "gold", "identical": "identical", "repeat": "repeats"}


def rater_overview(campaign: Campaign, estimate: Estimate | None) -> pd.DataFrame:
    """`worker` is the pseudonym, and `seconds` the median for one answer.

    Each kind of check that was used has columns like `gold_passed` and `gold_asked`. Without an
    estimate, agreement is with the other raters of the same pairs.
    """
    rows = evidence.rater_rows(campaign)
    columns = ["id", "pseudonym", "tasks", "excluded", "barred"]
    table = pd.DataFrame(
        [[getattr(row, name) for name in columns] for row in rows], columns=columns
    )
    table = table.rename(columns={"pseudonym": "worker"}).set_index("id")
    with campaign.ledger.read() as connection:
        given = _given(connection, campaign, table.index)
        table["seconds"] = given.groupby("rater_id")["seconds"].median()
        screened = _screened(connection, campaign)
    table = table.join(screened).join(_judged(campaign, estimate, table, given), on="worker")
    table = table.fillna({"flag": "", "reason": ""}).astype({"excluded": bool, "barred": bool})
    table["group"] = table["group"].where(table["group"] > 0).astype("Int64")
    table["reason"] = _reasons(table)
    first, last = (
        ["worker", "tasks", "agreement", "seconds"],
        ["excluded", "barred", "group", "flag", "reason"],
    )
    middle = [column for column in table.columns if column not in first + last]
    return table[first + middle + last].reset_index(drop=True)


def note_findings(campaign: Campaign, overview: pd.DataFrame) -> None:
    """Have the campaign's status mention groups and bars."""
    advice = "`pairgauge raters --groups` writes one for each."
    found = describe_groups(overview["group"].fillna(0).to_numpy(dtype=np.int64))
    if found or campaign.config.raters.select:
        with campaign.write() as connection:
            add_notes(connection, campaign, [f"{sentence} {advice}" for sentence in found])


def _given(connection: Connection, campaign: Campaign, rater_ids: pd.Index) -> pd.DataFrame:
    given = frames.every_answer(connection, campaign)
    # A page that does not time each answer still has the time of the whole task.
    share = given["task_seconds"] / campaign.config.pay.pairs_per_task
    given["seconds"] = given["seconds"].fillna(share)
    return given[given["rater_id"].isin(rater_ids)]


def _screened(connection: Connection, campaign: Campaign) -> pd.DataFrame:
    query = select(checks.c.rater_id, checks.c.kind, PASSED, func.count())
    query = query.filter_by(campaign_id=campaign.id).group_by(checks.c.rater_id, checks.c.kind)
    columns: dict[str, dict[int, int]] = {}
    for rater_id, kind, passed, asked in connection.execute(query.order_by(checks.c.kind)):
        columns.setdefault(f"{CHECKS[kind]}_passed", {})[rater_id] = passed
        columns.setdefault(f"{CHECKS[kind]}_asked", {})[rater_id] = asked
    return pd.DataFrame(columns, dtype="Int64")


def _judged(
    campaign: Campaign, estimate: Estimate | None, table: pd.DataFrame, given: pd.DataFrame
) -> pd.DataFrame:
    """By pseudonym, what the answers say of each rater."""
    n_items = len(campaign.items)
    recorded = Answers(
        n_items,
        pair_numbers(n_items, given["a"].to_numpy(), given["b"].to_numpy()),
        table.index.get_indexer(pd.Index(given["rater_id"])).astype(np.int64),
        campaign.config.question.scale.bounds.distances(given["rating"].to_numpy()),
        np.zeros(len(given)),
        np.ones(len(table)),
    )
    if estimate is None:
        return pd.DataFrame(profile(recorded, None), index=table["worker"])
    judged = pd.DataFrame(profile(estimate.answers, estimate.fit), index=list(estimate.workers))
    if len(testers := tester_pairs(campaign)):
        accuracy = (1 + judged["agreement"].fillna(0.5).to_numpy()) / 2
        tests = tester_results(estimate.answers, testers, accuracy, campaign.config.raters.voting)
        judged["testers_passed"], judged["testers_asked"] = pd.array(tests[0]), pd.array(tests[1])
    # The estimate owes nothing to an excluded rater, so it is from everyone else as it stands.
    fitted = estimate.fit.mean[recorded.pair]
    direct, _ = correlations(recorded.rater, recorded.value, fitted, len(table))
    judged = judged.reindex(table["worker"])
    judged["agreement"] = np.where(table["excluded"], direct, judged["agreement"])
    return judged


def _reasons(table: pd.DataFrame) -> list[str]:
    screened = table.drop(columns=["testers_passed", "testers_asked"], errors="ignore")
    passed, asked = (
        screened.filter(like=part).sum(axis=1).astype(int) for part in ("_passed", "_asked")
    )
    failed = "failed " + (asked - passed).astype(str) + " of " + asked.astype(str) + " checks"
    unexplained = table["barred"] & ~table["excluded"] & (table["reason"] == "")
    reasons = [
        np.where(table["excluded"], "excluded by you", ""),
        table["reason"].to_numpy(),
        np.where(2 * passed < asked, failed, ""),
        np.where(unexplained, "agrees less than the best raters", ""),
        np.where(table["seconds"] < HASTY * table["seconds"].median(), "very fast", ""),
    ]
    return ["; ".join(filter(None, row)) for row in zip(*reasons, strict=True)]
