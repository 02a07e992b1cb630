"""What a submission tells beside its answers: each trial, the survey, a comment and consent."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.config.question import Question
from pairgauge.campaign.config.survey import MAX_TEXT_LENGTH
from pairgauge.campaign.ledger.database import insert_many
from pairgauge.campaign.ledger.participation import ResponseKind, responses, trials
from pairgauge.campaign.ledger.tables import ITEM_COLUMNS
from pairgauge.campaign.platform import Remarks, Reply, Skip, Trace
from pairgauge.campaign.records import consent
from pairgauge.campaign.records.screening import AnswerRow, Mark
from pairgauge.text import mended

PRACTICE = Mark("practice", counted=False)
UNMARKED = Mark(None, counted=False)


@dataclass
class Trial:
    """One screen of a submission."""

    submission_id: int
    given: Reply | Skip
    answer: AnswerRow = field(default_factory=dict)
    """The columns of `answers`. A skip has only the ids."""
    mark: Mark = UNMARKED


def add_trials(connection: Connection, campaign: Campaign, found: Sequence[Trial]) -> None:
    if found:
        insert_many(connection, trials, [*map(_row, found)], campaign_id=campaign.id)


def add_remarks(
    connection: Connection, campaign: Campaign, submission_id: int, worker: str, remarks: Remarks
) -> None:
    """Of the survey, only the answers that its questions allow. The rest stays in the raw work."""
    rows = [
        {"submission_id": submission_id, "kind": kind, "name": name, "value": mended(value)}
        for kind, name, value in _responses(campaign.config.question, remarks)
        if value
    ]
    if rows:
        connection.execute(responses.insert().values(campaign_id=campaign.id), rows)
    if remarks.wording:
        consent.record(connection, campaign, worker, remarks.wording, remarks.agreed_at)


def _responses(question: Question, remarks: Remarks) -> Iterator[tuple[ResponseKind, str, str]]:
    for asked in question.survey:
        with suppress(ValueError):
            yield asked.type, asked.name, asked.read(remarks.survey.get(asked.name, ""))
    yield "comment", "comment", remarks.comment.strip()[:MAX_TEXT_LENGTH]
    yield "sound_check", "sound_check", str(remarks.sound_check_tries or "")


def _row(trial: Trial) -> dict[str, Any]:
    given, answer = trial.given, trial.answer
    trace = given.trace or Trace(given.items)
    is_choice = isinstance(given, Reply) and given.rating is None
    return {
        "submission_id": trial.submission_id,
        "position": trace.position,
        "role": trial.mark.role,
        **dict(zip(ITEM_COLUMNS, trace.shown, strict=False)),
        "choice": given.items if is_choice else None,
        **{name: answer.get(name) for name in ("rating", "low", "high")},
        "skipped": isinstance(given, Skip),
        "counted": trial.mark.counted,
        "passed": trial.mark.passed,
        "seconds": answer.get("seconds", trace.seconds),
        "answered_at": trace.answered_at,
        "plays": trace.plays,
    }
