"""The `raters` section: who may answer, and how much."""

from pydantic import Field

from pairgauge.campaign.config.section import Section


class Raters(Section):
    max_tasks: int = Field(10, ge=1)
    """The most tasks that one person may do on our own page."""
    select: bool = False
    """Learn who rates well, and give further tasks to them."""
