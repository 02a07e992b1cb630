"""Work on its way in: stored raw and owed for first, and only then read as answers."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, bindparam, exists, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.config.question import MAX_PRACTICE
from pairgauge.campaign.ledger.database import insert_many
from pairgauge.campaign.ledger.tables import (
    ITEM_COLUMNS,
    answers,
    campaigns,
    raters,
    skips,
    submissions,
    tasks,
    withdrawals,
)
from pairgauge.campaign.platform import Keys, Parsed, Remarks, Reply, Skip, Submission, Terms
from pairgauge.campaign.records import budget, control, participation, payroll, queue, screening
from pairgauge.campaign.records.aliases import ERASED_WORK, Aliases
from pairgauge.campaign.records.participation import Trial
from pairgauge.questions.base import QuestionKind
from pairgauge.scale import Histogram, Range

_FILL = tasks.update().where(tasks.c.id == bindparam("task"))
_MARK_PARSED = submissions.update().where(submissions.c.id == bindparam("submission"))
_WITHDRAWN = exists().where(
    withdrawals.c.campaign_id == submissions.c.campaign_id,
    withdrawals.c.external_id == submissions.c.external_id,
)
_IDS_PER_QUERY = 10_000

Parser = Callable[[str], Parsed]


def store(
    connection: Connection,
    campaign: Campaign,
    terms: Terms,
    work: Mapping[int, Sequence[Submission]],
    spoken_for: int = 0,
) -> None:
    """Keep the submissions that are new, by task id, and enter the pay for them.

    In each task, the reservations for `spoken_for` places are left to other people.
    """
    listed = [(task_id, found) for task_id, group in work.items() for found in group]
    aliases = Aliases.read(connection, campaign)
    names = {found.worker: aliases.mask(found.worker) for _, found in listed}
    by_name = register_raters(connection, campaign, names.values())
    rater_ids = {worker: by_name[name] for worker, name in names.items()}
    # Whichever task it came with: the audit may have stored it with another.
    identity = submissions.c["external_id", "rater_id"]
    stored = select(*identity, submissions.c.raw == b"").where(
        submissions.c.rater_id.in_(list(rater_ids.values())),
        submissions.c.external_id.in_([found.external_id for _, found in listed]),
    )
    known = {(row.external_id, row.rater_id): row[-1] for row in connection.execute(stored)}
    for task_id, found in listed:
        if found.raw and known.get((found.external_id, rater_ids[found.worker])):
            _replace_empty(connection, campaign, task_id, found)
    new = {
        key: (task_id, found)
        for task_id, found in listed
        if (key := (found.external_id, rater_ids[found.worker])) not in known
    }
    if not new:
        return
    rows = [
        {
            "campaign_id": campaign.id,
            "task_id": task_id,
            "external_id": external_id,
            "rater_id": rater_id,
            "received_at": time.time(),
            **_contents(found, is_erased=found.worker in aliases),
        }
        for (external_id, rater_id), (task_id, found) in new.items()
    ]
    inserted = connection.execute(submissions.insert().returning(submissions.c.id, *identity), rows)
    arrivals = [
        (row.id, *new[row.external_id, row.rater_id]) for row in sorted(inserted, key=tuple)
    ]
    _owe(connection, campaign, terms, arrivals, spoken_for)


def unanswered(connection: Connection, campaign: Campaign, name: str, worker: str) -> int | None:
    """The id of this submission, if it is stored with no answers and its pay still stands."""
    query = select(submissions.c.id).filter_by(external_id=name, raw=b"").join(raters)
    theirs = query.where(raters.c.campaign_id == campaign.id, raters.c.worker == worker)
    stands = ~submissions.c.parsed | submissions.c.problem.is_not(None)
    found: int | None = connection.scalar(theirs.where(stands))
    return found


def fill_in(
    connection: Connection, campaign: Campaign, read: Parser, task_id: int, found: Submission
) -> bool:
    """Give an `unanswered` submission its answers to this task. False if there is no such one."""
    if not _replace_empty(connection, campaign, task_id, found):
        return False
    parse(connection, campaign, read, [task_id])
    control.finish_again(connection, campaign)
    queue.wake(connection, campaign, "plan")
    return True


def _replace_empty(
    connection: Connection, campaign: Campaign, task_id: int, found: Submission
) -> bool:
    if (submission_id := unanswered(connection, campaign, found.external_id, found.worker)) is None:
        return False
    contents = _contents(found, is_erased=found.worker in Aliases.read(connection, campaign))
    this = submissions.update().where(submissions.c.id == submission_id)
    connection.execute(this.values(task_id=task_id, problem=None, **contents))
    return True


def _contents(found: Submission, is_erased: bool) -> dict[str, Any]:
    """An erased person's work is paid for, and not kept."""
    if is_erased and found.raw:
        return {"raw": ERASED_WORK, "seconds": None, "parsed": True}
    raw = found.raw.encode(errors="surrogatepass")
    return {"raw": raw, "seconds": found.seconds, "parsed": False}


def _owe(
    connection: Connection,
    campaign: Campaign,
    terms: Terms,
    arrivals: Sequence[tuple[int, int, Submission]],
    spoken_for: int,
) -> None:
    """Pass each place's reservation on to the payments for it."""
    query = select(tasks.c.id, tasks.c.places, tasks.c.unfilled, tasks.c.place_cost)
    ids = list({task_id for _, task_id, _ in arrivals})
    rows = {row.id: row for row in connection.execute(query.where(tasks.c.id.in_(ids)))}
    unfilled = {task_id: row.unfilled for task_id, row in rows.items()}
    entries = []
    for submission_id, task_id, found in arrivals:
        funded, cost = True, rows[task_id].place_cost
        if unfilled[task_id] > spoken_for:
            unfilled[task_id] -= 1
        else:  # More work than was offered. The person is still owed for it.
            funded = budget.has_room(campaign.row(connection), cost)
            budget.reserve(connection, campaign, cost if funded else 0, places=1)
        # Never the alias: a token must come out the same before and after an erasure.
        identity = found.external_id, found.listed_as or found.worker
        entries += [
            payroll.entry(campaign, submission_id, charge, *identity, funded=funded)
            for charge in budget.charges(campaign.config, terms, rows[task_id].places)
            if funded or charge.kind != "top-up"
        ]
    connection.execute(_FILL, [{"task": task, "unfilled": left} for task, left in unfilled.items()])
    payroll.enter(connection, campaign, entries)


def parse(
    connection: Connection,
    campaign: Campaign,
    read: Parser,
    task_ids: Sequence[int],
) -> None:
    """Turn these tasks' unread submissions into answers. What cannot be read is noted and kept."""
    unread = (
        select(*submissions.c["id", "rater_id", "raw"], tasks.c.pairs, raters.c.worker)
        .select_from(submissions.join(tasks).join(raters))
        .where(submissions.c.task_id.in_(task_ids), ~submissions.c.parsed, ~_WITHDRAWN)
        .order_by(submissions.c.id)
    )
    found: list[Trial] = []
    outcomes = []
    for work in connection.execute(unread).all():
        parts, problem = _read(work.raw, read)
        usable, fault = _usable(campaign, work.id, parts, work.pairs)
        for trial in usable:
            trial.answer.update(submission_id=work.id, rater_id=work.rater_id)
        for remarks in parts:
            if isinstance(remarks, Remarks):
                participation.add_remarks(connection, campaign, work.id, work.worker, remarks)
        found += usable
        outcomes.append({"submission": work.id, "parsed": True, "problem": problem or fault})
    if outcomes:
        connection.execute(_MARK_PARSED, outcomes)
        _enter(connection, campaign, found)


def _enter(connection: Connection, campaign: Campaign, found: Sequence[Trial]) -> None:
    real = [trial for trial in found if trial.mark != participation.PRACTICE]
    if skipped := [
        {"submission_id": trial.submission_id, "failed": trial.given.failed}
        for trial in real
        if isinstance(trial.given, Skip)
    ]:
        connection.execute(skips.insert().values(campaign_id=campaign.id), skipped)
    answered = [trial for trial in real if isinstance(trial.given, Reply)]
    marks = screening.mark(connection, campaign, [trial.answer for trial in answered])
    for trial, mark in zip(answered, marks, strict=True):
        trial.mark = mark
    add_answers(connection, campaign, [trial.answer for trial in answered if trial.mark.counted])
    participation.add_trials(connection, campaign, found)


def _read(raw: bytes, read: Parser) -> tuple[Parsed, str | None]:
    try:
        return read(raw.decode(errors="surrogatepass")), None
    except Exception as error:  # Whatever a rater sent, the others' work must get through.
        return [], ascii(str(error))[1:-1][:300] or type(error).__name__


def _usable(
    campaign: Campaign, submission_id: int, parts: Parsed, pairs: Keys
) -> tuple[list[Trial], str | None]:
    """The trials that the task had, and what is wrong with any other."""
    kind, unanswered, practice_left = campaign.config.kind, Counter(map(tuple, pairs)), MAX_PRACTICE
    found, problem = [], None
    for given in parts:
        if isinstance(given, Remarks):
            continue
        key, practice = kind.key(given.items), bool(given.trace and given.trace.practice)
        # The practice questions may have changed since the page was shown, so any will do.
        asked = practice_left and max(key) < len(campaign.items) if practice else unanswered[key]
        try:
            if not asked:
                raise ValueError(f"An answer is to a {kind.noun} that was not asked.")
            if isinstance(given, Skip):
                failed = tuple(sorted({*given.failed} & {*key}))
                trial = Trial(submission_id, replace(given, failed=failed))
            else:
                trial = Trial(submission_id, given, answer_row(kind, given))
        except ValueError as error:
            problem = str(error)
            continue
        if practice:
            trial.mark, practice_left = participation.PRACTICE, practice_left - 1
        else:
            unanswered[key] -= 1
        found.append(trial)
    return found, problem


def answer_row(kind: QuestionKind, reply: Reply) -> dict[str, Any]:
    """The answer's columns. Raises ValueError if it is not one that the kind allows."""
    rating = reply.rating
    if kind.rated != (rating is not None):
        raise ValueError("An answer is to another kind of question.")
    items = kind.key(reply.items) if kind.rated else reply.items
    return {
        **dict(zip(ITEM_COLUMNS, items, strict=False)),
        "rating": None if rating is None else kind.scale.centre(rating),
        "low": rating.low if isinstance(rating, Range) else None,
        "high": rating.high if isinstance(rating, Range) else None,
        "histogram": list(rating.weights) if isinstance(rating, Histogram) else None,
        "seconds": reply.seconds,
    }


def add_answers(connection: Connection, campaign: Campaign, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        insert_many(connection, answers, rows, campaign_id=campaign.id)
        campaign.update(connection, answers=campaigns.c.answers + len(rows))


def register_raters(
    connection: Connection, campaign: Campaign, workers: Iterable[str], imported: bool = False
) -> dict[str, int]:
    """Each worker's rater id. A newcomer gets the next pseudonym."""
    wanted = list(dict.fromkeys(workers))
    mine = raters.c.campaign_id == campaign.id
    query = select(raters.c.worker, raters.c.id).where(mine, raters.c.imported == imported)
    ids: dict[str, int] = {}
    for start in range(0, len(wanted), _IDS_PER_QUERY):
        some = raters.c.worker.in_(wanted[start : start + _IDS_PER_QUERY])
        ids.update((row.worker, row.id) for row in connection.execute(query.where(some)))
    if newcomers := [worker for worker in wanted if worker not in ids]:
        known = campaign.count(connection, raters)
        rows = [
            {"worker": worker, "pseudonym": f"rater-{number:04}"}
            for number, worker in enumerate(newcomers, known + 1)
        ]
        insert = raters.insert().values(campaign_id=campaign.id, imported=imported)
        added = connection.execute(insert.returning(raters.c.worker, raters.c.id), rows)
        ids.update((row.worker, row.id) for row in added)
    return ids
