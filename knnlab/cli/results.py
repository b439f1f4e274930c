"""Commands on stored runs: runs, show, compare, report, sql and delete."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from knnlab.cli import output


@click.command()
@output.json_option
def runs(as_json: bool) -> None:
    """List the stored runs."""
    from knnlab import store
    from knnlab.analysis import phrases
    from knnlab.core import progress

    stored = store.runs()
    if as_json:
        output.json_lines(stored)
    elif stored:
        names = ["run_id", "name", "dataset", "evaluation", "features", "metric", "k", "n"]
        rows = (
            [
                *(getattr(run, name) or "" for name in names),
                f"{phrases.score_title(run)} {phrases.score(run)}",
                "" if run.majority is None else f"{run.majority:.2%}",
            ]
            for run in stored
        )
        output.grid([*names, "score (95% interval)", "majority"], rows)
    else:
        progress.say("No runs yet. Try `knnlab run digits`.")


@click.command()
@click.argument("ref", metavar="RUN")
def show(ref: str) -> None:
    """Show a run's settings, its scores at each k, and each class's recall and precision."""
    from knnlab import store
    from knnlab.analysis import estimates, phrases

    [run] = store.find(ref)
    output.paragraph(phrases.headline(run))
    for note in run.notes.splitlines():
        output.paragraph(note)
    if run.exact is False:
        output.paragraph(phrases.INEXACT)
    click.echo()
    for name, value in asdict(run).items():
        if value not in (None, []) and name not in ("notes", "uid"):
            output.paragraph(f"{name:<19}{', '.join(value) if isinstance(value, list) else value}")
    for rows in (estimates.every_score(run), estimates.classes(run)):
        click.echo()
        output.grid(list(rows[0]), (list(row.values()) for row in rows))


_score_option = click.option(
    "--score", metavar="SCORE", help="Test accuracy, balanced or f1.  [default: the first run's]"
)
_level_option = click.option(
    "--level",
    type=float,
    default=95,
    show_default=True,
    metavar="PERCENT",
    help="The level of the intervals and the tests.",
)


@click.command()
@click.argument("first", metavar="RUN")
@click.argument("others", metavar="RUN...", nargs=-1, required=True)
@output.k_option
@output.same_samples_option
@_score_option
@_level_option
@click.option("--z-test", is_flag=True, help="Add the unpaired test of Grover and Toghi's paper.")
@output.json_option
def compare(
    first: str, others: tuple[str, ...], level: float, z_test: bool, as_json: bool, **options: Any
) -> None:
    """Test every later run against the first."""
    from knnlab.analysis.comparison import against_first
    from knnlab.core import stats

    tests = against_first([first, *others], level=stats.level_of(level), **options)
    if as_json:
        output.json_lines(tests)
        return
    for test in tests:
        output.paragraph(test.verdict)
        if z_test:
            output.paragraph(test.z_verdict, indent="  ")


@click.command()
@click.argument("refs", metavar="RUN...", nargs=-1, required=True)
@output.k_option
@output.same_samples_option
@_score_option
@_level_option
@click.option(
    "--interval",
    default="wilson",
    show_default=True,
    metavar="METHOD",
    help="For accuracy: wilson, wald or clopper-pearson.",
)
@click.option(
    "--output", "file", required=True, type=click.Path(path_type=Path), help="A .html, .md or .tex file."
)
def report(refs: tuple[str, ...], level: float, file: Path, **options: Any) -> None:
    """Write a report that tests every later run against the first."""
    from knnlab.analysis import exports
    from knnlab.analysis.report import FORMATS, render
    from knnlab.core import stats

    text = render(refs, exports.suffix_of(file, FORMATS), level=stats.level_of(level), strict=True, **options)
    file.write_text(text, encoding="utf-8")


@click.command()
@click.argument("query")
@click.option(
    "--format", "style", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True
)
@click.option(
    "--output", "file", type=click.Path(path_type=Path), help="Write a .csv or .parquet file instead."
)
def sql(query: str, style: str, file: Path | None) -> None:
    """Query the store, which cannot be changed this way."""
    from knnlab import store
    from knnlab.analysis import exports

    if file:
        exports.write_query(query, file)
        return
    header, rows = store.export(query, lambda result: (result.columns, result.fetchall()))
    if style == "json":
        click.echo(exports.to_json([dict(zip(header, row)) for row in rows]))
    elif style == "csv":
        click.echo(exports.csv_text(header, rows), nl=False)
    else:
        output.grid(header, rows)


@click.command()
@click.argument("refs", metavar="RUN...", nargs=-1, required=True)
def delete(refs: tuple[str, ...]) -> None:
    """Delete runs, and free their space."""
    from knnlab import store

    for run in store.delete(refs):
        output.paragraph(f"Deleted run {run.run_id}, {run.name}.")


COMMANDS = (runs, show, compare, report, sql, delete)
