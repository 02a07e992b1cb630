"""Commands that ask whether a result holds across raters: reliability and groups."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pairgauge.errors import InputError
from pairgauge_workers.commands.common import Out, open_campaign

if TYPE_CHECKING:
    from pairgauge.replication.group_test import GroupComparison
    from pairgauge.replication.reliability import Reliability
    from pairgauge.results.estimate import Estimate
    from pairgauge.sharing.dataset import Dataset

LEVEL = 0.05
Source = Annotated[
    Path, typer.Argument(help="The campaign file, or a folder from export --share.", metavar="FILE")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print it as JSON.")]


def reliability(
    source: Source,
    out: Out = None,
    splits: Annotated[int, typer.Option(help="Splits of the matrix. Each takes two fits.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Show split-half reliability and test-retest agreement."""
    from pairgauge.replication.reliability import reliability as measure

    data, estimate, _ = _open(source, out)
    found = measure(estimate, splits, data.repeats)
    if as_json:
        typer.echo(json.dumps(asdict(found) | {"simulated": bool(data.simulated)}, indent=2))
    else:
        typer.echo(
            "\n".join([*_reliability_in_words(found, estimate.told.kind.rated), *_caveat(data)])
        )


def groups(
    source: Source,
    by: Annotated[
        str | None,
        typer.Option(help="rater, a survey question's name, or a table of pseudonyms and groups."),
    ] = None,
    cut: Annotated[
        list[float] | None, typer.Option(help="Divide a number here. Repeatable.")
    ] = None,
    parts: Annotated[
        int | None, typer.Option(help="In place of --by, deal the raters into this many.")
    ] = None,
    compare: Annotated[
        tuple[str, str] | None, typer.Option(help="The two to test, if there are more.")
    ] = None,
    to: Annotated[
        Path | None, typer.Option(help="The folder for the matrices.", show_default="OUT/groups")
    ] = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Write a matrix for each rater or group, and test whether two groups differ."""
    from pairgauge.replication import grouping
    from pairgauge.replication.files import write_matrices
    from pairgauge.replication.group_test import compare_groups
    from pairgauge.replication.subsets import each_estimate
    from pairgauge.results.folder import GROUPS_FOLDER
    from pairgauge.sharing.dataset import shared_folder

    if (by is None) == (parts is None):
        raise InputError("Give either --by or --parts, such as `--by rater`.")
    if shared_folder(to) if to else source.is_dir():
        raise InputError("Give --to a folder for the matrices, outside the shared one.")
    data, estimate, folder = _open(source, out)
    if to and to.resolve().is_relative_to(folder.resolve()) and not source.is_dir():
        raise InputError("Leave out --to, or give a folder outside the results folder.")
    workers = estimate.workers
    if by is None:
        group_of = grouping.at_random(workers, parts or 0, estimate.settings.seed)
    elif by == grouping.EACH_RATER:
        group_of = dict(zip(workers, workers, strict=True))
    elif by not in data.survey and Path(by).is_file():
        group_of = grouping.by_table(Path(by), cut or ())
    else:
        group_of = grouping.by_survey(data.survey, by, cut or ())
    members: dict[str, list[str]] = {}
    for worker in filter(group_of.__contains__, workers):
        members.setdefault(group_of[worker], []).append(worker)
    if unknown := [name for name in compare or () if name not in members]:
        raise InputError(f"There is no group {unknown[0]!r}. There are {sorted(members)[:20]}.")
    can_test = by is not None and len(members) == 2 and min(map(len, members.values())) > 1
    tested = compare or (tuple(sorted(members)) if can_test else ())
    test = compare_groups(estimate, *(members[name] for name in tested)) if tested else None

    destination = to or folder / GROUPS_FOLDER
    index = write_matrices(destination, each_estimate(estimate, group_of))
    if as_json:
        comparison = test and {"groups": tested, **asdict(test)}
        found = {"groups": index.to_dict("records"), "comparison": comparison}
        typer.echo(json.dumps(found | {"simulated": bool(data.simulated)}, indent=2))
        return
    shown = index.assign(group=index["group"].map(repr))
    typer.echo(shown.to_string(index=False, float_format="{:.3f}".format))
    if left_out := len(workers) - int(index["raters"].sum()):
        typer.echo(f"Raters in no group: {left_out:,}.")
    lines = [*(_test_in_words(test, *tested) if test else ()), *_caveat(data)]
    typer.echo("\n".join([*lines, f"The matrices are in {destination}"]))


def _open(source: Path, out: Path | None) -> tuple["Dataset", "Estimate", Path]:
    """The data, the fit to all of it, and the folder that it came from."""
    from pairgauge.sharing.dataset import Dataset

    if source.is_dir():
        data, folder = Dataset.read(source), source
        study = data.replay()
    else:
        from pairgauge.campaign.study_cache import StudyCache
        from pairgauge.campaign.views.dataset import dataset

        campaign = open_campaign(source, out)
        study, folder = StudyCache(campaign).study(), campaign.folder
        with campaign.ledger.read() as connection:
            data = dataset(connection, campaign, None, free_text=True)
    if not (estimate := study.estimate()).workers:
        raise InputError("There are no answers yet, apart from any that are excluded.")
    return data, estimate, folder


def _caveat(data: "Dataset") -> list[str]:
    return ["The raters are simulated."] if data.simulated else []


def _reliability_in_words(found: "Reliability", is_rated: bool) -> Iterator[str]:
    raw, points = ("mean ratings", "pairs") if is_rated else ("shares of the votes", "options")
    for name, half, over, lack in (
        ("the matrix", found.matrix, "pairs", "a split, and two raters whose answers vary"),
        (raw, found.raw, points, f"ten {points} that both halves judged"),
    ):
        if half is None:
            yield f"Split-half, of {name}: not measured. It needs {lack}."
        else:
            spread = f" ({half.lowest:.3f} to {half.highest:.3f} in {half.splits} splits)"
            yield (
                f"Split-half, of {name}: r = {half.r:.3f} over {half.pairs:,} {over}"
                f"{spread * (half.splits > 1)}, "
                f"or {half.corrected:.3f} by Spearman-Brown."
            )
    if (again := found.retest) is None:
        yield (
            "Test-retest: not measured. It needs ten questions that a rater met twice, which "
            "raters.screening.repeats_per_task provides."
        )
    else:
        interval = " (95%: {:.3f} to {:.3f})".format(*again.interval) if again.interval else ""
        change = f"The mean difference is {again.difference:.3f} of the scale."
        if not is_rated:
            change = f"The choice changed in {again.difference:.0%} of them."
        yield (
            f"Test-retest: r = {again.r:.3f}{interval} over {again.repeats:,} repeats by "
            f"{again.raters:,} raters. {change}"
        )


def _test_in_words(test: "GroupComparison", first: str, second: str) -> Iterator[str]:
    yield f"{first!r} against {second!r}, by permuting the raters:"
    yield f"  Which pairs are near and far: p = {test.p_value:.4f}"
    if (offset := test.offset) is not None:
        yield f"  Mean distance, second less first: {offset:+.3f}, p = {test.offset_p_value:.4f}"
    if test.smallest_p_value > LEVEL:
        yield f"  So few raters cannot give a p below {test.smallest_p_value:.2f}."
