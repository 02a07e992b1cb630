"""One row for each of a campaign's raters."""

import numpy as np
import pandas as pd
from sqlalchemy import Connection, func, select

from pairgauge.answers import Answers
from pairgauge.arrays import Ints
from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.standings import checks
from pairgauge.campaign.ledger.tables import ITEM_COLUMNS
from pairgauge.campaign.platform import SIMULATED_PREFIX
from pairgauge.campaign.quality import evidence
from pairgauge.campaign.quality.notes import bar_notes
from pairgauge.campaign.records.screening import PASSED
from pairgauge.campaign.records.testers import tester_pairs
from pairgauge.campaign.views import frames
from pairgauge.raters.by_rater import by_option, correlations, distances_by_option
from pairgauge.raters.profile import describe_groups, profile
from pairgauge.raters.testers import tester_results
from pairgauge.results.contents import EARLIER, PERSON, SIMULATED
from pairgauge.results.estimate import Estimate

# A share of the usual rater's time. Speed is only ever pointed out: some people are quick.
HASTY = 0.25
CHECKS = {"gold": "gold", "identical": "identical", "repeat": "repeats"}


def rater_overview(
    connection: Connection, campaign: Campaign, answers: pd.DataFrame, estimate: Estimate | None
) -> pd.DataFrame:
    """`worker` is the pseudonym, and `seconds` the median for one answer.

    Each kind of check that was used has columns like `gold_passed` and `gold_asked`. Without an
    estimate, agreement is with the other raters of the same pairs. `answers` is what
    `frames.every_answer` gives.
    """
    table = frames.read(connection, evidence.rater_query(campaign)).set_index("id")
    is_simulated = table["worker"].astype(str).str.startswith(SIMULATED_PREFIX)
    table["origin"] = np.select(
        [table["imported"].astype(bool), is_simulated], [EARLIER, SIMULATED], PERSON
    )
    table = table[["pseudonym", "tasks", "excluded", "barred", "origin"]]
    table = table.rename(columns={"pseudonym": "worker"})
    # A page that does not time each answer still has the time of the whole task.
    share = answers["task_seconds"] / campaign.config.pay.pairs_per_task
    table["seconds"] = answers["seconds"].fillna(share).groupby(answers["rater_id"]).median()
    judged = _judged(campaign, estimate, tester_pairs(connection, campaign), table, answers)
    table = table.join(_screened(connection, campaign)).join(judged, on="worker")
    table = table.fillna({"flag": "", "reason": ""}).astype({"excluded": bool, "barred": bool})
    table["group"] = table["group"].where(table["group"] > 0).astype("Int64")
    table["reason"] = _reasons(table)
    first = ["worker", "tasks", "agreement", "seconds"]
    last = ["excluded", "barred", "group", "flag", "reason", "origin"]
    middle = [column for column in table.columns if column not in first + last]
    return table[first + middle + last].reset_index(drop=True)


def weighted_overview(campaign: Campaign, estimate: Estimate) -> pd.DataFrame:
    """`rater_overview` with each rater's `weight`, those who agree most coming first."""
    with campaign.ledger.read() as connection:
        answers = frames.every_answer(connection, campaign)
        overview = rater_overview(connection, campaign, answers, estimate)
    weights = dict(zip(estimate.workers, estimate.raters["weight"], strict=True))
    overview.insert(2, "weight", overview["worker"].map(weights).fillna(0.0))
    return overview.sort_values(["agreement", "worker"], ascending=[False, True])


def rater_notes(connection: Connection, campaign: Campaign, overview: pd.DataFrame) -> list[str]:
    """What the campaign's status should say of groups and bars."""
    found = describe_groups(overview["group"].fillna(0).to_numpy(dtype=np.int64))
    advice = "`pairgauge raters --groups` writes one for each."
    return [*(f"{sentence} {advice}" for sentence in found), *bar_notes(connection, campaign)]


def _screened(connection: Connection, campaign: Campaign) -> pd.DataFrame:
    query = select(checks.c.rater_id, checks.c.kind, PASSED, func.count())
    query = query.filter_by(campaign_id=campaign.id).group_by(checks.c.rater_id, checks.c.kind)
    columns: dict[str, dict[int, int]] = {}
    for rater_id, kind, passed, asked in connection.execute(query.order_by(checks.c.kind)):
        columns.setdefault(f"{CHECKS[kind]}_passed", {})[rater_id] = passed
        columns.setdefault(f"{CHECKS[kind]}_asked", {})[rater_id] = asked
    return pd.DataFrame(columns, dtype="Int64")


def _judged(
    campaign: Campaign,
    estimate: Estimate | None,
    testers: Ints,
    table: pd.DataFrame,
    given: pd.DataFrame,
) -> pd.DataFrame:
    """By pseudonym, what the answers say of each rater."""
    n_items, kind = len(campaign.items), campaign.config.kind
    items = given[list(ITEM_COLUMNS[: kind.size])].to_numpy()
    raters = table.index.get_indexer(pd.Index(given["rater_id"])).astype(np.int64)
    recorded = Answers.of(kind, n_items, items, given["rating"].to_numpy(), raters, len(table))
    if estimate is None:
        return pd.DataFrame(profile(recorded, None), index=table["worker"])
    judged = pd.DataFrame(profile(estimate.answers, estimate.fit), index=list(estimate.workers))
    if len(testers):
        accuracy = (1 + judged["agreement"].fillna(0.5).to_numpy()) / 2
        tests = tester_results(estimate.answers, testers, accuracy, campaign.config.raters.voting)
        judged["testers_passed"], judged["testers_asked"] = pd.array(tests[0]), pd.array(tests[1])
    # An excluded rater is not in the fit, so their answers are compared with it directly.
    rows, fitted = by_option(recorded), distances_by_option(recorded, estimate.fit)
    direct, _ = correlations(rows.rater, rows.value, fitted, len(table))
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
