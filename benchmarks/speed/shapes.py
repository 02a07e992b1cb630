"""The same simulated ratings in each shape and format of file."""

import pandas as pd

from benchmarks.speed.inputs import Inputs

SHAPES = {
    "a long CSV": "ratings.csv",
    "Parquet": "ratings.parquet",
    "Excel": "ratings.xlsx",
    "JSON Lines": "ratings.jsonl",
    "answers wrapped in JSON": "wrapped.csv",
    "a file for each rater": "raters",
    "a column for each pair": "pair-columns.csv",
    "a column for each rater": "rater-columns.csv",
    "a matrix with gaps": "matrix.csv",
}
_WIDE_RATERS = 20


def write(inputs: Inputs) -> None:
    folder, table = inputs.folder, pd.read_csv(inputs.ratings)
    table.to_parquet(folder / "ratings.parquet")
    table.to_excel(folder / "ratings.xlsx", index=False)
    table.to_json(folder / "ratings.jsonl", orient="records", lines=True)
    wrapped = table.assign(response='{"Q0": ' + table.pop("rating").astype(str) + "}")
    wrapped.to_csv(folder / "wrapped.csv", index=False)

    table = pd.read_csv(inputs.ratings)
    (folder / "raters").mkdir()
    for worker, theirs in table.groupby("worker"):
        theirs.drop(columns="worker").to_csv(folder / f"raters/p{worker}.csv", index=False)

    # A wide table is full, so it has fewer pairs for the same number of answers.
    ends = table[["a", "b"]]
    table = table.assign(a=ends.min(axis=1), b=ends.max(axis=1))
    pairs = table[["a", "b"]].drop_duplicates().head(len(table) // _WIDE_RATERS)
    ratings = table["rating"].to_numpy()[: len(pairs) * _WIDE_RATERS].reshape(len(pairs), -1)
    wide = pd.DataFrame(ratings, pd.MultiIndex.from_frame(pairs), range(1, _WIDE_RATERS + 1))
    wide.add_prefix("r").to_csv(folder / "rater-columns.csv")
    by_pair = wide.set_axis(pairs["a"] + " vs " + pairs["b"]).T
    by_pair.to_csv(folder / "pair-columns.csv", index_label="worker")

    ids = sorted(inputs.ids)
    matrix = table.groupby(["a", "b"])["rating"].first().unstack().reindex(ids).reindex(columns=ids)
    matrix.rename_axis(None).to_csv(folder / "matrix.csv", float_format="%g")
