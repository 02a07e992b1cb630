"""Each parser with sound files to start from. A target gives (path, reader) pairs.

A reader must return or raise `PairgaugeError`.
"""

import json
from contextlib import suppress
from functools import partial
from itertools import combinations, count
from pathlib import Path
from urllib.parse import urlencode

import httpx
import numpy as np
import pandas as pd
import scipy.io
import yaml
from scipy.spatial.distance import squareform

import pairgauge
from pairgauge.campaign.platform import Submission
from pairgauge.campaign.records import intake, tasks
from pairgauge.campaign.setup.spec import CampaignSpec
from pairgauge.campaign.views.export import export
from pairgauge.media import checked_digest, without_metadata
from pairgauge.results.model_file import StoredModel
from pairgauge_tasks.mturk import documents
from pairgauge_tasks.page import form
from pairgauge_tasks.platforms import platform_type
from pairgauge_tasks.prolific import client, replies
from tests.support import media
from tests.support.campaigns import Driver, true_distances, write_campaign
from tests.support.prolific_market import Market, Session
from tests.support.trial import QUESTIONS

TESTS = Path(__file__).parents[1]
IDS = ["ant", "bee", "cow", "dog", "eel"]
SQUARE = pd.DataFrame(1 + 6 * squareform(true_distances(5)).round(1), IDS, IDS)
SURVEY = [
    {"name": "age", "ask": "Age?", "min": 0, "max": 120},
    {"name": "hand", "ask": "Hand?", "choices": ["left", "right"]},
    {"name": "motto", "ask": "Motto?"},
]


def _file(name, content):
    (path := Path(name)).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def _tables(stem, frame, index=False):
    frame.to_csv(f"{stem}.csv", index=index)
    frame.to_csv(f"{stem}.tsv", index=index, sep="\t", decimal=",", encoding="utf-16")
    frame.to_excel(f"{stem}.xlsx", index=index)
    frame.to_parquet(f"{stem}.parquet", index=index)
    frame.to_json(f"{stem}.json", orient="records")
    return [Path(f"{stem}.{end}") for end in ("csv", "tsv", "xlsx", "parquet", "json")]


def _submissions(platform, encode):
    """Each goes into a real ledger as the collect step puts it, and now and then is exported."""
    for kind, question in QUESTIONS.items():
        question = question | {"prompt": "Well?", "survey": SURVEY, "consent": "I agree."}
        settings = {"name": f"{platform}-{kind}", "platform": {"kind": platform}, "crowd": None}
        driver = Driver(write_campaign(kind, 5, question=question, estimator="tally", **settings))
        campaign = driver.campaign
        keys = list(combinations(range(5), campaign.config.kind.size))[:4]
        with campaign.write() as connection:
            [task] = tasks.create(connection, campaign, driver.platform.terms, [keys], 1)
        fields = {"comment": "Fine", "consent": "0123456789ab", "at_consent": "1700000000"}
        fields |= {"survey_age": "33", "survey_hand": "left", "survey_motto": "Go on"}
        given = [{"rating": "1"}, {"rating": "2"}, {"skip": "yes", "failed": "0"}, {"rating": "1"}]
        if kind == "rating":
            given[1:4:2] = {"rating": "2", "upto": "4"}, {"histogram": "1 0 3 0 0 0 0 0 0 0 1"}
        for slot, (key, parts) in enumerate(zip(keys, given, strict=True)):
            parts |= {"seconds": "2.5", "order": "1", "at": "1700000000.5", "plays": "1 2"}
            fields |= {f"{part}_{form.field_key(slot, key)}": v for part, v in parts.items()}
        fields[f"rating_{form.field_key(0, keys[0], practice=True)}"] = "1"
        reader = partial(_take_in, driver, task, keys, count(1))
        yield _file(f"{kind}.txt", encode(fields)), reader


def _take_in(driver, task, keys, numbers, path):
    campaign, platform, number = driver.campaign, driver.platform, next(numbers)
    raw = path.read_bytes().decode(errors="replace")
    for parse in (
        platform.parse,
        lambda body: form.is_complete(campaign.config.kind, form.decode(body), keys, keys),
    ):
        with suppress(ValueError):
            parse(raw)
    with campaign.write() as connection:
        work = {task: [Submission(f"S{number}", f"W{number % 50}", raw, 30)]}
        intake.store(connection, campaign, platform.terms, work)
        intake.parse(connection, campaign, platform.parse, [task])
    if number % 300 == 0:
        export(driver.context, driver.out)


def forms():
    return _submissions("panel", urlencode)


def mturk():
    return _submissions("sandbox", documents.write_answers)


def prolific():
    study = {"id": "s1", "status": "ACTIVE", "total_available_places": 3, "reward": 30}
    study["submissions_config"] = {"max_submissions_per_participant": 1}
    market, session = Market(1000, "0.428", "GBP"), Session(study, "p1", 0, seconds=9)
    session.bonuses.append((5, 0))
    page = {"results": [session.listed()], "_links": {"next": {"href": "?page=2"}}}
    for number, (kind, reply) in enumerate(
        [
            (replies.Study, study),
            (replies.Submission, session.detailed()),
            (replies.Page[replies.Submission], page),
            (replies.Cost, market.cost(study, projected=True)),
            (replies.Counts, {"TOTAL": 2, "ACTIVE": 2}),
            (replies.BonusOrder, {"id": "o1", "total_amount": 7}),
            (replies.Balance, {"currency_code": "GBP", "available_balance": 1000}),
        ]
    ):
        yield _file(f"{number}.json", json.dumps(reply)), partial(_use_reply, kind)
    failure = _file("failure.json", '{"error": {"title": "Error", "detail": "No funds."}}')
    yield failure, lambda p: client._failure(httpx.Response(400, content=p.read_bytes()), "GET")


def _use_reply(kind, path):
    reply = client.parse(kind, path.read_bytes())
    for each in getattr(reply, "results", [reply]):
        for name in ("age", "seconds_taken", "bonuses", "undone", "offering"):
            getattr(each, name, None)
        for name in ("total_amount", "available_balance", "rewards"):
            round(getattr(each, name, 0))


def ratings():
    rows = [(w, a, b, SQUARE[a][b]) for w in ("ada", "bo") for a, b in combinations(IDS, 2)]
    long = pd.DataFrame(rows, columns=["worker", "a", "b", "rating"])
    wide = long.assign(pair=long.a + "_" + long.b).pivot(index="worker", columns="pair")["rating"]
    np.save("square.npy", SQUARE)
    np.savez("square.npz", ada=SQUARE, bo=SQUARE)
    scipy.io.savemat("square.mat", {"ratings": SQUARE.to_numpy()})
    files = [*_tables("long", long), *_tables("square", SQUARE, True), *_tables("wide", wide, True)]
    files += [Path(f"square.{end}") for end in ("npy", "npz", "mat")]
    files.append(_file("edges.txt", "".join(f"{a} {b} {r}\n" for _, a, b, r in rows[:10])))
    return [(path, lambda p: _tell(pairgauge.read_ratings(p, (1, 7)))) for path in files]


def _tell(read, kind="rating"):
    """What was read without complaint must be fit for a study."""
    scale = {"scale": (1, 7), "high": "different"} if kind == "rating" else {}
    pairgauge.Study(read.item_ids, kind=kind, estimator="tally", **scale).tell(read.rows)


def choices():
    rows = [(worker, *three) for worker in ("ada", "bo") for three in combinations(IDS, 3)]
    for kind, columns in (("triplet", "anchor chosen other"), ("odd-one-out", "odd a b")):
        frame = pd.DataFrame(rows, columns=["worker", *columns.split()])
        shown = frame.set_axis(["worker", "item1", "item2", "item3"], axis=1)
        shown = shown.assign(choice=shown.item2)
        for path in [*_tables(kind, frame), *_tables(f"shown-{kind}", shown)[:1]]:
            yield path, lambda p, kind=kind: _tell(pairgauge.read_ratings(p, kind=kind), kind)


def items():
    frame = pd.DataFrame({"id": IDS, "label": IDS, "text": "A beast", "color": "#aa3311"})
    files = [*_tables("items", frame), _file("items.txt", "\n".join(IDS))]
    return [(path, pairgauge.read_items) for path in files]


def features():
    frame = SQUARE.iloc[:, :3].assign(legs=list("abcab")).rename_axis("id").reset_index()
    np.save("features.npy", SQUARE)
    np.savez("features.npz", ids=IDS, features=SQUARE)
    files = [*_tables("features", frame), Path("features.npy"), Path("features.npz")]
    return [(path, lambda p: pairgauge.read_features(p, IDS)) for path in files]


def campaigns():
    question = {"prompt": "Well?", "survey": SURVEY, "consent": "I agree.", **QUESTIONS["rating"]}
    settings = json.loads(write_campaign(".", 5, question=question).read_text())
    settings |= {"budget": {"money": 20, "answers": 100}, "target": {"variance": 0.01}}
    settings["pay"] |= {"bonus": 0.05, "minutes_per_task": 1}
    settings |= {"raters": {"max_tasks": 3}, "raters_per_pair": 2}
    for kind, options in {
        "sandbox": {"lifetime_minutes": 60},
        "panel": {"invitations": ["ada", "bo"], "port": 8000, "linger_minutes": 1},
        "prolific": {"endpoint": "http://127.0.0.1:9/api/v1", "fee_percent": 42.8, "overrun": 2},
    }.items():
        for dump in (yaml.safe_dump, json.dumps):
            text = dump(settings | {"platform": {"kind": kind, **options}})
            path = _file(f"{kind}-{dump.__name__}.yaml", text)
            yield path, lambda p: CampaignSpec.read(p, platform_type).most_cost


def pictures_and_clips():
    for kind in ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "BMP"):
        frames = 2 if kind in ("PNG", "GIF", "WEBP") else 1
        yield _file(f"a.{kind.lower()}", media.tagged_picture(kind, frames=frames)), _use_media
    sounds = {"wav": "pcm_u8", "mp3": "libmp3lame", "flac": "flac", "m4a": "aac", "ogg": "vorbis"}
    for end, codec in sounds.items():
        yield _file(f"a.{end}", media.clip(f"a.{end}", codec)), _use_media
    for end, codec in {"mp4": "libx264", "webm": "libvpx"}.items():
        yield _file(f"a.{end}", media.clip(f"a.{end}", video=codec)), _use_media


def _use_media(path):
    without_metadata(path.name, path.read_bytes())
    checked_digest(path.name, path.read_bytes())


def studies():
    study = pairgauge.Study(IDS, (1, 7), "different", "tri-exp", features=SQUARE.to_numpy())
    study.tell(("ada", a, b, SQUARE[a][b]) for a, b in study.ask(4)[:3])
    study.estimate()
    study.save("study.zip")
    pairgauge.Study.load(TESTS / "studies/format-1.zip").save("old.zip")
    yield Path("study.zip"), lambda p: pairgauge.Study.load(p).ask(1)
    yield Path("old.zip"), lambda p: pairgauge.Study.load(p).answers


def results():
    for stored in sorted((TESTS / "results/models").glob("*.npz")):
        Path(stored.stem).mkdir()
        with (path := Path(stored.stem, "model.npz")).open("wb") as file:
            StoredModel.read(stored).write(file)
        yield path, _use_results
    study = pairgauge.Study(IDS, (1, 7), "different", "tally")
    study.tell(("ada", a, b, SQUARE[a][b]) for a, b in combinations(IDS, 2))
    study.estimate().save("small")
    yield Path("small/distances.csv"), _use_results


def _use_results(path):
    matrix = pairgauge.read_results(path.parent).matrix
    assert 0 <= matrix.min() <= matrix.max() <= 1


TARGETS = {
    each.__name__: each
    for each in (
        *(forms, mturk, prolific, ratings, choices, items, features, campaigns),
        *(pictures_and_clips, studies, results),
    )
}
