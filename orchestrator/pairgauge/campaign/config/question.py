"""The `question` section: what a rater is shown and asked."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from pairgauge.campaign.config.section import Section
from pairgauge.campaign.config.survey import SurveyQuestion
from pairgauge.questions import KINDS, kind_type
from pairgauge.questions.base import QuestionKind
from pairgauge.questions.widget import Widget
from pairgauge.scale import Scale
from pairgauge.settings import High

if TYPE_CHECKING:
    from pairgauge.language.words import Words

MAX_BUTTONS = 21
MAX_PRACTICE = 20
MAX_SURVEY_QUESTIONS = 20
Overrides = dict[str, Annotated[str, Field(min_length=1)] | tuple[str, ...]]
_OF_SCALES = ("scale", "high", "widget", "allow_range")
_COLUMNS_TAKEN = ("worker", "sound_check_tries")


class ScaleOptions(Section):
    """The scale on which raters answer."""

    min: float
    max: float
    high: High
    """What the top of the scale means."""
    step: float | None = Field(None, gt=0)
    """The spacing of the page's choices. Answers between steps are still accepted."""
    labels: tuple[str, str] | None = None
    """Words for the bottom and the top of the scale."""

    @model_validator(mode="before")
    @classmethod
    def _check_high_even_if_absent(cls, data: Any) -> Any:
        return {"high": None, **data} if isinstance(data, dict) else data

    @field_validator("high", mode="before")
    @classmethod
    def _is_given(cls, high: Any) -> Any:
        if high is None:
            raise ValueError(
                "say what the top of the scale means, with `high: similar` or `high: different`"
            )
        return high

    @model_validator(mode="after")
    def _is_a_scale(self) -> Self:
        bounds = self.bounds
        if self.step and self.step > bounds.max - bounds.min:
            raise ValueError("step is longer than the whole scale")
        return self

    @property
    def bounds(self) -> Scale:
        return Scale(self.min, self.max, self.high)


class Question(Section):
    """What raters are asked."""

    prompt: str = Field(min_length=1, max_length=1000)
    kind: str = Field("rating", json_schema_extra=lambda schema: schema.update(enum=[*KINDS]))
    """Only `rating` needs a scale. `same` is about records; the other two are choices."""
    scale: ScaleOptions | None
    title: str | None = Field(None, min_length=1, max_length=128)
    """What the task is called on the platform and on the page."""
    instructions: str = Field("", max_length=20_000)
    """Markdown."""
    consent: str = Field("", max_length=20_000)
    """Markdown that a rater must agree to before starting."""
    widget: Literal["buttons", "slider"] | None = None
    """By default buttons where the scale has few steps, and otherwise a slider."""
    allow_range: bool = False
    """Lets a rater who is not sure give a range."""
    sound_check: bool = False
    """Before their first task, a rater must count beeps."""
    practice: int | tuple[tuple[str, ...], ...] = 0
    """Questions before a rater's first task that never count: how many, or each one's item ids."""
    survey: tuple[SurveyQuestion, ...] = Field((), max_length=MAX_SURVEY_QUESTIONS)
    """Asked once of each rater, at the end of their first task."""
    comment: bool = False
    """Adds a box for comments to the end of each task."""
    debrief: str = Field("", max_length=20_000)
    """Markdown that a rater is shown once their answers are final."""
    language: str = Field("en", pattern=r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8}){0,2}$")
    """Of the page's own words and numbers, such as de or pt-BR."""
    words: Overrides = Field({})
    """Your own text for any of the page's English messages, or the path of a .po file."""

    @field_validator("practice", mode="before")
    @classmethod
    def _is_a_count_or_a_list(cls, given: Any) -> Any:
        if isinstance(given, list | tuple):
            count = len(given) if all(isinstance(ids, list | tuple) for ids in given) else -1
        else:
            count = int(given) if str(given).isdecimal() else -1
        if not 0 <= count <= MAX_PRACTICE:
            raise ValueError(
                f"give a number up to {MAX_PRACTICE}, or lists of ids, like [[a, b], [a, c]]"
            )
        return given

    @field_validator("survey")
    @classmethod
    def _names_differ(cls, survey: tuple[SurveyQuestion, ...]) -> tuple[SurveyQuestion, ...]:
        names = Counter([*_COLUMNS_TAKEN, *(asked.name.lower() for asked in survey)])
        if taken := [name for name, count in names.items() if count > 1]:
            raise ValueError(f"the name {taken[0]!r} is taken. Give each question its own")
        return survey

    @field_validator("words", mode="before", json_schema_input_type=Overrides | str)
    @classmethod
    def _read_catalogue(cls, given: Any, info: ValidationInfo) -> Any:
        """The ledger keeps the messages themselves, since a worker does not have the file."""
        if not isinstance(given, str):
            return given
        from pairgauge.language.catalogues import read_overrides

        return read_overrides((info.context or {}).get("folder", Path()) / Path(given).expanduser())

    @model_validator(mode="before")
    @classmethod
    def _fill_in_scale(cls, data: Any) -> Any:
        kind = KINDS.get(str(data.get("kind"))) if isinstance(data, dict) else None
        if kind and (kind.default_scale or not kind.rated):
            if not kind.rated and (given := [key for key in _OF_SCALES if data.get(key)]):
                raise ValueError(
                    f"{data['kind']} questions are choices, with no scale. Remove {given[0]}"
                )
            return {"scale": kind.default_scale, **data}
        return data

    @field_validator("kind")
    @classmethod
    def _is_known(cls, name: str) -> str:
        kind_type(name)
        return name

    @model_validator(mode="after")
    def _scale_fits(self) -> Self:
        if (scale := self.scale) is None and KINDS[self.kind].rated:
            raise ValueError(f"a {self.kind} question takes a scale")
        steps = (scale.max - scale.min) / scale.step if scale and scale.step else 0
        if self.widget == "buttons" and round(steps, 6) > MAX_BUTTONS - 1:
            raise ValueError(
                f"the page takes at most {MAX_BUTTONS} buttons. Use a longer step, or a slider"
            )
        return self

    @property
    def has_own_labels(self) -> bool:
        """Whether the scale's labels are the researcher's, which are shown as they are written."""
        usual = (KINDS[self.kind].default_scale or {}).get("labels", ())
        return bool(self.scale and self.scale.labels not in (None, tuple(usual)))

    def build_kind(self) -> QuestionKind:
        """The kind of question, on its scale."""
        return KINDS[self.kind](self.scale.bounds) if self.scale else KINDS[self.kind]()

    def build_widget(self) -> Widget:
        """The controls with which a rater answers."""
        step, labels = (self.scale.step, self.scale.labels) if self.scale else (None, None)
        return self.build_kind().widget(step, labels, self.widget)

    def build_words(self) -> "Words":
        """The page's messages and numbers, in the campaign's language."""
        from pairgauge.language.words import words_for

        return words_for(self.language, self.words)
