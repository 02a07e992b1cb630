"""Taking erased people out of the sandbox's state, which lies in the campaign's folder."""

import hashlib
from collections.abc import Callable

from pairgauge_tasks.mturk.documents import write_answers
from pairgauge_tasks.sandbox.state import State

_EVERYONE = """SELECT worker FROM assignments UNION SELECT worker FROM qualifications
    UNION SELECT worker FROM blocks"""
_FORGET = (
    "UPDATE assignments SET answer = :answer WHERE worker = :worker AND answer IS NOT NULL",
    "UPDATE assignments SET worker = :alias WHERE worker = :worker",
    # The reference at the end of a reason shows that the bonus has been sent.
    "UPDATE bonuses SET worker = :alias, reason = substr(reason, instr(reason, '(ref '))"
    " WHERE worker = :worker",
    "DELETE FROM qualifications WHERE worker = :worker",
    "DELETE FROM blocks WHERE worker = :worker",
    "REPLACE INTO blocks VALUES (NULL, :hidden, 'Erased.')",
)


def hidden(worker: str) -> str:
    """How the list of blocks has an erased worker, whose id a further HIT would bring back."""
    return hashlib.sha256(worker.encode(errors="surrogatepass")).hexdigest()


def forget(state: State, mask: Callable[[str], str]) -> None:
    """`mask` gives an erased worker's alias, and any other's own id."""
    with state.transaction() as db:
        for (worker,) in db.execute(_EVERYONE).fetchall():
            if (alias := mask(worker)) != worker:
                values = {"worker": worker, "alias": alias, "hidden": hidden(worker)}
                for statement in _FORGET:
                    db.execute(statement, values | {"answer": write_answers({})})
    state.purge()
