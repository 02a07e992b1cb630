"""Finding a person by any name that they or the researcher may have for them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from unicodedata import normalize

from sqlalchemy import Connection, select

from pairgauge.campaign.campaign import Campaign
from pairgauge.campaign.ledger.standings import standings
from pairgauge.campaign.ledger.tables import RaterRow, raters
from pairgauge.campaign.ledger.visits import visits
from pairgauge.campaign.records.aliases import Aliases, invited
from pairgauge.errors import InputError, suggestion
from pairgauge.text import unguard

_MOST_LISTED = 10


@dataclass
class Person:
    """Somebody whom the ledger names, whether or not they have answered."""

    id: str
    """Their platform id, their code, their name as invited or imported, or their alias."""
    is_erased: bool = False
    workers: set[str] = field(default_factory=set)
    """What the ledger's tables call them: the id, and the id with a name that they typed."""
    raters: list[RaterRow] = field(default_factory=list)
    parameters: set[str] = field(default_factory=set)
    """The values that their link brought."""

    @property
    def typed_names(self) -> set[str]:
        return {worker.removeprefix(self.id).strip() for worker in self.workers} - {""}

    def __str__(self) -> str:
        known_as = repr(max(self.workers, key=len))
        pseudonyms = " and ".join(rater.pseudonym for rater in self.raters)
        return f"{pseudonyms} ({known_as})" if pseudonyms else known_as


def find(connection: Connection, campaign: Campaign, names: Sequence[str]) -> list[Person]:
    """Each person once. Raises InputError for a name that fits nobody, or several.

    A pseudonym comes first, then an id, and last what raters chose themselves, so nobody can
    stand in for another by typing their id.
    """
    aliases = Aliases.read(connection, campaign)
    people = list(everyone(connection, campaign).values())
    pseudonyms = {rater.pseudonym: person for person in people for rater in person.raters}
    ids = {worker: person for person in people for worker in person.workers}
    found = {}
    for name in names:
        exact = (aliases.mask(each) for each in (name, unguard(name), name.strip().upper()))
        person = pseudonyms.get(name) or next(filter(None, map(ids.get, exact)), None)
        person = person or _by_likeness(people, name, list(pseudonyms))
        found[person.id] = person
    return list(found.values())


def everyone(connection: Connection, campaign: Campaign) -> dict[str, Person]:
    """By id."""
    aliases = Aliases.read(connection, campaign)
    people: dict[str, Person] = {}

    def person(name: str) -> Person:
        return people.setdefault(name, Person(name, name in aliases, {name}))

    id_of = {}
    seen = select(*visits.c["person", "worker", "parameters"]).filter_by(campaign_id=campaign.id)
    for visit in connection.execute(seen):
        id_of[visit.worker] = visit.person
        person(visit.person).workers.add(visit.worker)
        person(visit.person).parameters.update((visit.parameters or {}).values())
    for rater in connection.execute(select(raters).filter_by(campaign_id=campaign.id)):
        person(id_of.get(rater.worker, rater.worker)).raters.append(rater)
    barred = connection.scalars(select(standings.c.worker).filter_by(campaign_id=campaign.id))
    for name in (*barred, *invited(campaign.config), *aliases.by_digest.values()):
        person(aliases.mask(id_of.get(name, name)))
    return people


def _by_likeness(people: Sequence[Person], name: str, pseudonyms: Sequence[str]) -> Person:
    by_pseudonym, by_id, by_choice = defaultdict(list), defaultdict(list), defaultdict(list)
    for person in people:
        for rater in person.raters:
            by_pseudonym[_plain(rater.pseudonym)].append(person)
        by_id[_plain(person.id)].append(person)
        for chosen in {*map(_plain, person.workers | person.typed_names | person.parameters)}:
            by_choice[chosen].append(person)
    plain = _plain(name)
    fitting = plain and (by_pseudonym[plain] or by_id[plain] or by_choice[plain])
    if not fitting:
        hint = suggestion(name, pseudonyms)
        raise InputError(
            f"There is no rater {name!r}.{hint} `pairgauge raters` lists the pseudonyms, and "
            "payments.csv has the ids and names."
        )
    if len(fitting) > 1:
        listed = ", ".join(map(str, fitting[:_MOST_LISTED]))
        raise InputError(
            f"{name!r} fits {len(fitting):,} people, such as {listed}. Give a pseudonym or a code."
        )
    return fitting[0]


def _plain(name: str) -> str:
    """As it may be read out, or copied from a mail or a result file.

    Case, dashes, spaces, invisible marks and the encoding of accents make no difference.
    """
    folded = normalize("NFKC", unguard(name)).casefold()
    return "".join(each for each in folded if each.isprintable() and each not in "- ")
