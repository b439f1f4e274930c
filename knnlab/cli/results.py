"""Commands on stored runs: runs, show, compare, report, sql and delete."""

from dataclasses import asdict
from pathlib import Path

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
        rows = ([*(getattr(run, name) or "" for name in names), phrases.accuracy(run)] for run in stored)
        output.grid([*names, "accuracy (95% interval)"], rows)
    else:
        progress.say("No runs yet. Try `knnlab run digits`.")


@click.command()
@click.argument("ref", metavar="RUN")
def show(ref: str) -> None:
    """Show a run's settings, and its accuracy at each k."""
    from knnlab import store
    from knnlab.analysis import phrases

    [run] = store.find(ref)
    output.paragraph(phrases.headline(run))
    for note in run.notes.splitlines() + [phrases.INEXACT] * (run.exact is False):
        output.paragraph(note)
    click.echo()
    for name, value in asdict(run).items():
        if value is not None and name not in ("notes", "uid"):
            output.paragraph(f"{name:<13}{value}")
    with store.reading() as db:
        query = "SELECT k, correct, accuracy, ci_low, ci_high FROM accuracy WHERE run_id = ? ORDER BY k"
        rows = db.execute(query, [run.run_id]).fetchall()
    click.echo()
    lines = ([k or "", correct, phrases.percent(*interval)] for k, correct, *interval in rows)
    output.grid(["k", "correct", "accuracy (95% interval)"], lines)


@click.command()
@click.argument("first", metavar="RUN")
@click.argument("others", metavar="RUN...", nargs=-1, required=True)
@output.k_option
@output.same_samples_option
@output.json_option
def compare(first: str, others: tuple[str, ...], k: int | None, same_samples: bool, as_json: bool) -> None:
    """Test every later run against the first."""
    from knnlab.analysis.comparison import against_first

    tests = against_first([first, *others], k=k, same_samples=same_samples)
    if as_json:
        output.json_lines(tests)
        return
    for test in tests:
        output.paragraph(test.verdict)
        output.paragraph(test.z_verdict, indent="  ")


@click.command()
@click.argument("refs", metavar="RUN...", nargs=-1, required=True)
@output.k_option
@output.same_samples_option
@click.option(
    "--output", "file", required=True, type=click.Path(path_type=Path), help="A .html, .md or .tex file."
)
def report(refs: tuple[str, ...], k: int | None, same_samples: bool, file: Path) -> None:
    """Write a report that tests every later run against the first."""
    from knnlab.analysis import exports
    from knnlab.analysis.report import FORMATS, render

    text = render(refs, exports.suffix_of(file, FORMATS), k=k, same_samples=same_samples)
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
