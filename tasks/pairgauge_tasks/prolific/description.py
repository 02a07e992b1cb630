"""The study that a campaign asks Prolific for."""

from collections.abc import Sequence
from html import escape

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.config.model import Config
from pairgauge_tasks.page import phrases
from pairgauge_tasks.prolific import quoting
from pairgauge_tasks.prolific.client import Json

URL_PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
_BLOCKLIST = "participant_group_blocklist"


def capacity(config: Config, places: int) -> Json:
    """The part that can change once the study is published."""
    return {
        "total_available_places": places,
        "submissions_config": {"max_submissions_per_participant": config.raters.max_tasks},
    }


def describe(campaign: Campaign, url: str, completion_code: str, blocked: Sequence[str]) -> Json:
    """The part that cannot. The study is closed to the participant groups in `blocked`."""
    config = campaign.config
    options = quoting.options_of(config)
    chosen = dict(options.filters)
    if blocked:
        chosen[_BLOCKLIST] = [*chosen.get(_BLOCKLIST, []), *blocked]
    query = "&".join(f"{name}={{{{%{name}%}}}}" for name in URL_PARAMETERS)
    return {
        "name": phrases.title(config),
        # Prolific shows the description as HTML.
        "description": escape(phrases.summary(config, campaign.items)),
        "peripheral_requirements": ["audio"] if phrases.needs_sound(config, campaign.items) else [],
        "external_study_url": f"{url}?{query}",
        "prolific_id_option": "url_parameters",
        "estimated_completion_time": quoting.minutes_estimated(config),
        "maximum_allowed_time": quoting.minutes_allowed(config),
        "reward": config.pay.reward_cents,
        # Everybody shares the code, so it proves nothing and approves nobody.
        "completion_codes": [
            {
                "code": completion_code,
                "code_type": "COMPLETED",
                "actions": [{"action": "MANUALLY_REVIEW"}],
            }
        ],
        "filters": [
            {"filter_id": key, f"selected_{'values' if isinstance(v, list) else 'range'}": v}
            for key, v in chosen.items()
        ],
        **({"project": options.project} if options.project else {}),
    }
