"""Predicting MovieLens ratings by genre"""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.raters.reporting import draw, show
from pairgauge.arrays import Floats, Ints
from pairgauge.raters.bandits import HIGHEST_REWARD, distortion

METHODS = ("crowd", "crowd, one distortion for all genres", "alone")
STARS = 5
REWARDS = (np.arange(1, 2 * STARS + 1) / (2 * STARS)).clip(max=HIGHEST_REWARD)
TOP_GENRES = 3
NOT_GENRES = ["(no genres listed)", "IMAX"]
HELD_OUT = 0.2
SETTLING = 2000


class Recommender:
    """Reviewers who share their top genres pool their ratings, converted by the distortion."""

    def __init__(self, n_users: int, n_genres: int) -> None:
        self._counts = np.zeros((n_users, n_genres, len(REWARDS)))
        self._log_means = np.full((n_users, n_genres), np.nan)
        self._overall = np.ones(len(REWARDS))
        self._favourites: dict[int, frozenset[int]] = {}
        self._groups: defaultdict[frozenset[int], set[int]] = defaultdict(set)

    def learn(self, user: int, genres: Ints, rating: float) -> None:
        own, level = self._counts[user], round(2 * rating) - 1
        own[genres, level] += 1
        self._overall[level] += 1
        self._log_means[user, genres] = own[genres] @ np.log(REWARDS) / own[genres].sum(axis=1)
        liking = own @ REWARDS / own.sum(axis=1).clip(1)
        self._groups[self._favourites.get(user, frozenset())].discard(user)
        self._favourites[user] = frozenset(np.argsort(-liking, kind="stable")[:TOP_GENRES].tolist())
        self._groups[self._favourites[user]].add(user)

    def predict(self, user: int, genres: Ints) -> list[float]:
        """One rating for each of METHODS. A film is predicted as the mean of its genres."""
        own = self._counts[user]
        usual = own.sum(axis=0) if own.any() else self._overall
        fallback = usual @ REWARDS / usual.sum()
        group = list(self._groups[self._favourites[user]]) if user in self._favourites else [user]
        pooled, forecasts = self._counts[group][:, genres], []
        for by_option in (True, False):
            powers = distortion(self._log_means[user], self._log_means[group], by_option)
            converted = (pooled * REWARDS ** powers[:, genres, None]).sum(axis=(0, 2))
            forecasts.append(_mean(converted, pooled.sum(axis=(0, 2)), fallback))
        forecasts.append(_mean(own[genres] @ REWARDS, own[genres].sum(axis=1), fallback))
        return [STARS * forecast for forecast in forecasts]


def _mean(totals: Floats, counts: Floats, fallback: float) -> float:
    rated = counts > 0
    return float((totals[rated] / counts[rated]).mean()) if rated.any() else fallback


def _errors(name: str, predicted: Floats, ratings: pd.DataFrame) -> dict[str, object]:
    error = predicted - ratings["rating"].to_numpy()
    return {"method": name, "mean error": abs(error).mean(), "RMSE": np.sqrt((error**2).mean())}


def _factorised(training: pd.DataFrame, held_out: pd.DataFrame, biased: bool) -> Floats:
    from surprise import SVD, Dataset, Reader  # type: ignore[import-untyped]

    table = Dataset.load_from_df(
        training[["userId", "movieId", "rating"]], Reader(rating_scale=(0.5, STARS))
    )
    model = SVD(biased=biased, random_state=0).fit(table.build_full_trainset())
    asked = zip(held_out["userId"], held_out["movieId"], strict=True)
    return np.array([model.predict(user, movie).est for user, movie in asked])


def run(data: Path, images: Path) -> None:
    films = pd.read_csv(data / "movielens" / "movies.csv", index_col="movieId")
    flags = films["genres"].str.get_dummies().drop(columns=NOT_GENRES, errors="ignore")
    genres = dict(zip(flags.index, map(np.flatnonzero, flags.to_numpy()), strict=True))
    ratings = pd.read_csv(data / "movielens" / "ratings.csv").sort_values(
        "timestamp", kind="stable"
    )
    size = (ratings["userId"].max() + 1, flags.shape[1])

    def reviews(table: pd.DataFrame) -> list[tuple[int, Ints, float]]:
        return list(
            zip(
                table["userId"],
                map(genres.__getitem__, table["movieId"]),
                table["rating"],
                strict=True,
            )
        )

    online, forecasts = Recommender(*size), []
    for user, kinds, rating in reviews(ratings):
        forecasts.append(online.predict(user, kinds))
        online.learn(user, kinds, rating)
    predicted = dict(zip(METHODS, np.array(forecasts).T, strict=True))
    show([_errors(f"online, {name}", values, ratings) for name, values in predicted.items()], 4)
    so_far = np.arange(1, len(ratings) + 1)
    curves = {
        name: np.where(
            so_far < SETTLING,
            np.nan,
            np.cumsum(abs(values - ratings["rating"].to_numpy())) / so_far,
        )
        for name, values in predicted.items()
    }
    draw(images / "raters-movielens.png", "reviews", {"Mean error so far, online": curves})

    hidden = np.random.default_rng(0).random(len(ratings)) < HELD_OUT
    training, held_out, offline = ratings[~hidden], ratings[hidden], Recommender(*size)
    for review in reviews(training):
        offline.learn(*review)
    forecasts = [offline.predict(user, kinds) for user, kinds, _ in reviews(held_out)]
    methods = {
        **dict(zip(METHODS, np.array(forecasts).T, strict=True)),
        "Surprise SVD, no biases": _factorised(training, held_out, biased=False),
        "Surprise SVD": _factorised(training, held_out, biased=True),
    }
    show([_errors(f"offline, {name}", values, held_out) for name, values in methods.items()], 4)
