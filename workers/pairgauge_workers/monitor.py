"""The ledger's summary, with what only the broker knows."""

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.status import Summary, summarise


def observe(campaign: Campaign) -> Summary:
    with campaign.ledger.read() as connection:
        summary = summarise(connection, campaign)
        launched = campaign.recall(connection, "runner") == "celery"
    if launched and summary["state"] != "finished":
        from pairgauge_workers.celery.broker import live_workers

        summary["workers"] = workers = live_workers(campaign.ledger.url)
        if workers is None:
            note = "Redis cannot be reached, so no step runs. These figures are from the ledger."
            summary["attention"].insert(0, note)
        elif not workers:
            summary["attention"].insert(0, "No Celery worker is alive. Start `pairgauge worker`.")
    return summary
