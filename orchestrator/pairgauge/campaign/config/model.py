"""The campaign file as a whole."""

from decimal import Decimal
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, create_model, field_validator, model_validator

from pairgauge.campaign.config.crowd import Crowd
from pairgauge.campaign.config.platform import PlatformSection
from pairgauge.campaign.config.question import Question
from pairgauge.campaign.config.raters import Raters
from pairgauge.campaign.config.section import Amount, FilePath, Section
from pairgauge.estimators import DEFAULT_ESTIMATOR, ESTIMATORS, check_estimator, estimator_type
from pairgauge.inputs.layout import Layout
from pairgauge.money import to_cents
from pairgauge.questions import KINDS
from pairgauge.questions.base import QuestionKind
from pairgauge.settings import MAX_ASKED, Over, Population, Selection

Name = Annotated[str, Field(pattern=r"^\w[\w .-]*$", max_length=64)]
# In one published study people took 3.6 s over a rating and 2.4 s over a choice. These add 40%.
SECONDS_PER_RATING, SECONDS_PER_CHOICE = 5, 3.4
SECONDS_TO_READ_INSTRUCTIONS = 20


class Pay(Section):
    """The size of a task, and what it pays."""

    per_task: Amount = Decimal(0)
    """What a rater is paid for one task, before the platform's fee."""
    pairs_per_task: int = Field(20, ge=1, le=500)
    """How many questions a task has, of whatever kind."""
    bonus: Amount = Decimal(0)
    """Paid on top for each task, as a bonus."""
    seconds_per_question: float = Field(SECONDS_PER_RATING, gt=0, le=600)
    """How long one question should take. By default 5, or 3.4 for a choice."""
    minutes_per_task: float | None = Field(None, gt=0, le=600)
    """How long a task should take. By default its questions, and 20 s for the instructions."""
    minutes_allowed: float | None = Field(None, gt=0, le=10_080)
    """When a task counts as abandoned. By default five times its length, and at least 15."""

    @property
    def reward_cents(self) -> int:
        return to_cents(self.per_task)

    @property
    def bonus_cents(self) -> int:
        return to_cents(self.bonus)

    @property
    def expected_seconds(self) -> float:
        if self.minutes_per_task:
            return self.minutes_per_task * 60
        return SECONDS_TO_READ_INSTRUCTIONS + self.seconds_per_question * self.pairs_per_task

    @property
    def allowed_seconds(self) -> float:
        if self.minutes_allowed:
            return self.minutes_allowed * 60
        return max(15 * 60, 5 * self.expected_seconds)


class Budget(Section):
    """The campaign stops at whichever limit comes first."""

    money: Amount | None = None
    """Counts fees, bonuses, work in flight and money owed."""
    answers: int | None = Field(None, ge=1, le=MAX_ASKED)
    raters: int | None = Field(None, ge=1, le=1_000_000)

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.money is None and self.answers is None and self.raters is None:
            raise ValueError("give at least one of money, answers and raters")
        return self


class Target(Section):
    """The accuracy at which the campaign stops."""

    variance: float = Field(gt=0, le=1)
    """On distances from 0 to 1, so 0.004 is a typical error of 0.063."""
    over: Over = "mean"


class Config(Section):
    """A campaign file."""

    # Further keys are the estimator's options, kept as plain values so that it need not be loaded.
    model_config = ConfigDict(extra="allow")

    name: Name
    items: FilePath
    """A table, a list or a folder of media."""
    ratings: FilePath | None = None
    """A file or folder of choices that you already have, or of ratings on the question's scale."""
    layout: Layout | None = None
    """How `ratings` is laid out, where that cannot be inferred."""
    question: Question
    platform: PlatformSection
    crowd: Crowd | None = None
    pay: Pay = Pay()
    budget: Budget
    target: Target | None = None
    population: Population = "crowd"
    """Whose mean answer a distance is: the crowd's from which raters come, or these raters' own."""
    features: Literal["none", "auto"] | FilePath = "none"
    """A file of what is known of the items, or auto to embed their colours, text or pictures."""
    mode: Literal["online", "offline", "hybrid"] = "hybrid"
    """One task at a time, a plan that is fixed beforehand, or a batch each round."""
    tasks_per_round: int | None = Field(None, ge=1, le=10_000)
    """The size of a hybrid batch or an offline slice. By default it grows with the answers."""
    raters_per_pair: int = Field(1, ge=1, le=100)
    """How many different people answer a question each time that it is chosen."""
    raters: Raters = Raters()
    estimator: str = Field(DEFAULT_ESTIMATOR, json_schema_extra={"enum": [*ESTIMATORS]})
    selection: Selection = "best"
    seed: int = Field(0, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = dict(data)
        if isinstance(data.get("platform"), str):
            data["platform"] = {"kind": data["platform"]}
        question = data.get("question")
        if isinstance(question, dict) and (kind := KINDS.get(str(question.get("kind")))):
            data.setdefault("estimator", kind.default_estimator)
            if not kind.rated and isinstance(pay := data.get("pay", {}), dict):
                data["pay"] = {"seconds_per_question": SECONDS_PER_CHOICE, **pay}
        return data

    @field_validator("estimator")
    @classmethod
    def _is_known(cls, name: str) -> str:
        check_estimator(name)
        return name

    @property
    def kind(self) -> QuestionKind:
        """The kind of question, on its scale."""
        return self.question.build_kind()

    @property
    def over(self) -> Over:
        return self.target.over if self.target else "mean"


@cache
def file_model(*estimators: str) -> type[BaseModel]:
    """The keys that a campaign file may have with these estimators, and no others."""
    options: dict[str, Any] = {
        name: (field.annotation, field)
        for estimator in estimators
        for name, field in estimator_type(estimator).accepted_options().model_fields.items()
    }
    return create_model("Config", __base__=Config, __cls_kwargs__={"extra": "forbid"}, **options)
