"""The `crowd` section: what simulated raters say and do. The planner never sees it."""

from pairgauge.campaign.config.section import FilePath, Section


class Crowd(Section):
    replay: FilePath | None = None
    """Recorded ratings, on the question's scale."""
    truth: FilePath | None = None
    """A matrix of true distances."""
