"""The `crowd` section: what simulated raters say and do. The planner never sees it."""

from typing import Self

from pydantic import Field, model_validator

from pairgauge.campaign.config.section import Amount, FilePath, Probability, Section
from pairgauge.inputs.layout import Layout


class Faults(Section):
    """What goes wrong in the sandbox. Each is drawn from the campaign's seed."""

    throttling: Probability = 0
    """A call is turned away with "Rate exceeded"."""
    server_errors: Probability = 0
    """A call fails with a 5xx and has no effect."""
    lost_replies: Probability = 0
    """A call takes effect, but the caller gets only a gateway timeout."""
    expired_tokens: Probability = 0
    """A request token is forgotten at once, as it would be after 24 hours."""
    visibility_seconds: float = Field(default=0, ge=0, le=120)
    """How long new HITs, submissions, bonuses and qualifications stay out of listings."""
    latency_seconds: float = Field(default=0, ge=0, le=120)
    """Added to each call."""
    funds: Amount | None = Field(default=None, le=10_000)
    """What the account starts with, in place of 10000.00."""
    top_up_seconds: float = Field(default=1, ge=0)
    """The rest of the 10000.00 arrives this long after `funds` first fall short."""
    late_work: Probability = 0
    """A HIT expires while a rater has it, who then submits."""
    reassigned: Probability = 0
    """A rater gives up, and the next one gets the same assignment id."""
    malformed_answers: Probability = 0
    empty_answers: Probability = 0


class Crowd(Section):
    """The simulated raters, and what they answer from."""

    replay: FilePath | None = None
    """Recorded choices, or ratings on the question's scale."""
    layout: Layout | None = None
    """How `replay` is laid out, where that cannot be inferred."""
    truth: FilePath | None = None
    """A matrix of true distances or, for a `same` question, rows of id and entity."""
    groups: tuple[FilePath, ...] = Field(default=(), max_length=9)
    """A matrix for each further group, which sees things otherwise. The groups are equal."""
    raters: int | None = Field(default=None, ge=0, le=100_000)
    """How many there are; 0 leaves the HITs to people. By default there are always enough."""
    noise: float | None = Field(default=None, ge=0, le=1)
    """The spread of each answer, as a share of the scale. By default 0.05, and none on a replay."""
    bias: float = Field(default=0, ge=0, le=1)
    """The spread of the raters' own offsets, as a share of the scale. In choices, by pair."""
    wrong: Probability = 0
    """The share of wrong answers to a `same` question."""
    spam: Probability = 0
    """The share of raters who answer at random, always the same, or back to front."""
    delay_seconds: float = Field(default=0, ge=0, le=86_400)
    """The mean time that a rater takes over a task."""
    abandonment: Probability = 0
    """The chance that a rater hands a task back undone."""
    faults: Faults = Faults()

    @model_validator(mode="after")
    def _groups_have_a_first(self) -> Self:
        if self.groups and not self.truth:
            raise ValueError("groups needs truth, which is the first group's matrix")
        return self
