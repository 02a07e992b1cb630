"""The `platform` section. The core knows its `kind`; the other keys belong to that platform."""

from typing import ClassVar, Self

from pydantic import ConfigDict

from pairgauge.campaign.config.section import Section


class PlatformSection(Section):
    """The section as plain values, so that a campaign can be read without loading its platform."""

    model_config = ConfigDict(extra="allow")

    kind: str


class PlatformOptions(Section):
    """Each platform declares its keys in a subclass."""

    FIXED: ClassVar[tuple[str, ...]] = ()
    """The keys that cannot change once the campaign has started."""

    kind: str

    @classmethod
    def of(cls, section: PlatformSection) -> Self:
        return cls.model_validate(section.model_dump())

    def check_change(self, before: Self) -> None:
        """Raises InputError if a campaign that started with `before` may not go on with these."""

    def as_section(self) -> PlatformSection:
        """With the defaults spelt out, so that a later release cannot change them mid-campaign."""
        return PlatformSection(**self.model_dump(mode="json"))
