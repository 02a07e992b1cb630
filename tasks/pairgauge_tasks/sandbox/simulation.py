"""Time and simulated raters. Nothing runs in the background: each request first catches up."""

from collections.abc import Iterator
from contextlib import contextmanager
from random import Random

from pairgauge.campaign.platform import SIMULATED_PREFIX, Reply
from pairgauge_tasks.mturk.documents import question_html, write_answers
from pairgauge_tasks.page.form import to_fields
from pairgauge_tasks.page.hit import Shown, read_page
from pairgauge_tasks.sandbox.eligibility import qualifies
from pairgauge_tasks.sandbox.market import Market, Row, new_id, requirements_of
from pairgauge_tasks.sandbox.state import State

# Ends the visits to a HIT that everybody hands back.
MOST_VISITS_PER_PLACE = 200
LATE_SECONDS = 1


@contextmanager
def open_market(state: State, faulty: bool = False) -> Iterator[Market]:
    with state.transaction() as db:
        market = Market(state, db, faulty)
        catch_up(market)
        yield market
        catch_up(market)  # Prompt answers are then in, even if the clock is set back.


def worker_id(rater: int) -> str:
    return f"{SIMULATED_PREFIX}{rater + 1:05}"


def catch_up(market: Market) -> None:
    next_due = "SELECT * FROM assignments WHERE due <= ? ORDER BY due, number LIMIT 1"
    while assignment := market.one(next_due, market.now):
        at = assignment["due"]
        if assignment["status"] == "Submitted":
            market.review(assignment, "Approved", None, at)
        elif assignment["answer"] is not None:
            market.submit(assignment, assignment["answer"], at)
        else:
            market.give_back(assignment)
            reused_id = assignment["id"] if assignment["passed_on"] else None
            recruit(market, assignment["hit"], at, reused_id, assignment["worker"])
    for hit in market.run("SELECT * FROM hits WHERE live AND expires <= ?", market.now).fetchall():
        market.expire(hit)


def recruit_everywhere(market: Market) -> None:
    """After a change in who qualifies."""
    for (number,) in market.run("SELECT number FROM hits WHERE live AND taken < places").fetchall():
        recruit(market, number, market.now)


def recruit(
    market: Market, number: int, at: float, reused_id: str | None = None, leaver: str | None = None
) -> None:
    """Have simulated raters accept the HIT's open places. Each decides now what they will do."""
    hit = market.hit(number)
    given_up = hit["visits"] >= hit["places"] * MOST_VISITS_PER_PLACE
    if not hit["live"] or hit["expires"] <= at or given_up or not (page := _page(market, hit)):
        return
    # The annotation ends in the task's number. The rest of it differs from run to run.
    task = (hit["annotation"] or f"-{number}").rpartition("-")[2]
    sql = "SELECT worker FROM assignments WHERE hit = ? AND status != 'Returned'"
    busy, requirements = {row[0] for row in market.run(sql, number)}, requirements_of(hit)
    visits, late = hit["visits"], False
    for _ in range(hit["places"] - hit["taken"]):
        rng = Random(f"{market.raters.seed} task {task} {page.pairs} visit {visits}")
        eligible = (
            rater
            for rater in market.raters.arrivals(rng)
            if worker_id(rater) not in busy and qualifies(market, worker_id(rater), requirements)
        )
        if (rater := next(eligible, None)) is None:
            break
        if worker_id(rater) == leaver:
            rater = next(eligible, rater)
        late |= _visit(market, hit, page, rater, at, reused_id or new_id(), rng)
        busy.add(worker_id(rater))
        visits, reused_id = visits + 1, None
    market.run("UPDATE hits SET visits = ? WHERE number = ?", visits, number)
    if late:
        market.expire(market.hit(number))


def _page(market: Market, hit: Row) -> Shown | None:
    page = read_page(question_html(market.question(hit)))
    size = market.raters.kind.size
    if page is None or any(len(key) != size or {*key} - {*page.item_ids} for key in page.pairs):
        return None
    return page


def _visit(
    market: Market, hit: Row, page: Shown, rater: int, at: float, assignment_id: str, rng: Random
) -> bool:
    """Gives whether the HIT is to expire while the rater works on it."""
    raters, faults = market.raters, market.raters.settings.faults
    passed_on = rng.random() < faults.reassigned
    late = rng.random() < faults.late_work
    seconds = raters.seconds_needed(rng) + (LATE_SECONDS if late else 0)
    answer = None
    if not (raters.gives_up(rng) or passed_on or seconds > hit["duration"]):
        answers = raters.answer(rater, page, rng)
        replies = [one for one in answers if isinstance(one, Reply)]
        fields = to_fields(
            raters.kind, replies, [one for one in answers if not isinstance(one, Reply)]
        )
        answer = write_answers(fields)
        if rng.random() < faults.malformed_answers:
            nonsense = write_answers(dict.fromkeys(fields, "n/a \N{SHRUG}"))
            answer = rng.choice([answer[: len(answer) // 2], nonsense])
        if rng.random() < faults.empty_answers:
            answer = ""
    due = at + min(seconds, hit["duration"])
    plan = {"id": assignment_id, "due": due, "answer": answer, "passed_on": passed_on}
    market.accept(hit, worker_id(rater), at, **plan)
    return late and answer is not None
