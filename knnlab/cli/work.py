"""Commands that compute: run, study, predict, import and app."""

import sys
from pathlib import Path
from typing import Any

import click

from knnlab.cli import output
from knnlab.core import paths


class _WithChoices(click.Command):
    """Ends its help with the tables of steps, metrics and weightings."""

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from knnlab.model.features import STEPS
        from knnlab.model.metrics import METRICS
        from knnlab.model.weights import WEIGHTS

        for title, table in (("Feature steps", STEPS), ("Metrics", METRICS), ("Weights", WEIGHTS)):
            with formatter.section(title):
                formatter.write_dl([(entry.usage(name), entry.summary) for name, entry in table.items()])


def _once(*names: str, **options: Any) -> Any:
    """A flag beside ones that sweep. Repeated, it would otherwise keep its last value without a word."""

    def only(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> str | None:
        if len(set(values)) > 1:
            raise click.BadParameter("give it once. Only --features, --metric and --train-size sweep.")
        return values[0] if values else None

    return click.option(*names, multiple=True, callback=only, **options)


def _source_options(command: Any) -> Any:
    for option in (
        click.option("--image-shape", metavar="H,W[,C]", help="Take each row for an image of this shape."),
        click.option("--label", metavar="COLUMN", help="A table's label column."),
        click.option(
            "--test", metavar="DATA", help="The test samples.  [default: DATA's own, else a 20% hold-out]"
        ),
    ):
        command = option(command)
    return command


@click.command(cls=_WithChoices)
@click.argument("data")
@_source_options
@click.option(
    "--features", multiple=True, metavar="STEPS", help="Feature steps joined by commas. Repeat to sweep."
)
@click.option("--metric", multiple=True, metavar="METRIC", help="Repeat to sweep.  [default: euclidean]")
@_once("--k", metavar="N|auto", help="The headline k; auto cross-validates it.  [default: 3]")
@_once("--max-k", metavar="N", help="Store predictions for every k up to this.  [default: 10]")
@_once("--weights", metavar="WEIGHTS", help="How votes are weighted.  [default: uniform]")
@_once("--ties", metavar="nearest|lowest", help="Who wins a drawn vote.  [default: nearest]")
@_once("--cv", metavar="N|loo", help="Cross-validate on the training samples.")
@click.option("--train-size", multiple=True, metavar="N", help="Train on a subset. Repeat to sweep.")
@_once("--test-size", metavar="N", help="Test on a subset, or hold out this many.")
@click.option(
    "--test-on-train", is_flag=True, help="Evaluate the training samples, to see how that misleads."
)
@_once("--split", metavar="stratified|ordered", help="How samples are drawn.  [default: stratified]")
@_once("--seed", metavar="N", help="The seed of stratified draws.  [default: 0]")
@click.option("--name", metavar="NAME", help="The run's name, or the start of each name in a sweep.")
@click.option("--scheduler", metavar="ADDRESS", help="Search on this Dask cluster.")
@output.json_option
def run(data: str, as_json: bool, **options: Any) -> None:
    """Evaluate a pipeline on DATA, and store the run.

    DATA is a file, a folder, or a built-in name: mnist, fashion-mnist, kmnist or digits.
    """
    from knnlab.analysis import comparison, phrases
    from knnlab.runs import settings
    from knnlab.runs.experiment import Experiment

    source, sweep = settings.parse(data, **options)
    runs = []
    for made in Experiment(source).sweep(sweep):
        runs.append(made)
        if as_json:
            output.json_lines([made])
    if as_json:
        return
    if len(runs) == 1:
        output.paragraph(phrases.headline(runs[0]))
    else:
        rows, note = comparison.ranking(runs)
        output.grid(list(rows[0]), (list(row.values()) for row in rows))
        output.paragraph(note)
    if not all(made.exact for made in runs):
        output.paragraph(phrases.INEXACT)


@click.command()
@click.argument("name", type=click.Choice(["sliding-window", "preprocessing", "record"]))
@click.option("--data", default="mnist", show_default=True, metavar="DATA", help="Any image data.")
@_source_options
@output.json_option
def study(name: str, as_json: bool, **source: Any) -> None:
    """Make a study's runs, reusing stored ones, and print its summary."""
    from knnlab.runs import studies
    from knnlab.runs.settings import Source

    result = studies.run(name, Source(**source))
    if as_json:
        output.json_lines(dict.fromkeys(result.runs.values()))
        return
    for section in studies.summary(result):
        click.secho(section.title, bold=True)
        if section.text:
            output.paragraph(section.text)
        if section.rows:
            output.table(section.rows)
        click.echo()


@click.command()
@click.argument("run")
@click.argument("inputs", metavar="INPUT")
@click.option("--output", "file", type=click.Path(path_type=Path), help="Write the CSV to this file.")
@click.option("--label", metavar="COLUMN", help="A label column in INPUT, to leave out.")
@click.option("--kaggle", is_flag=True, help="Write Kaggle's ImageId,Label, with ids from 1.")
def predict(run: str, inputs: str, file: Path | None, label: str | None, kaggle: bool) -> None:
    """Classify INPUT with a stored run's pipeline, as CSV."""
    from knnlab import datasets, store
    from knnlab.analysis import exports
    from knnlab.analysis.predictions import Classifier
    from knnlab.core import progress

    if file:
        exports.suffix_of(file, [".csv"])
    classifier = Classifier(*store.find(run))
    unlabelled = datasets.load_inputs(inputs, classifier.data, label=label)
    for note in unlabelled.notes:
        progress.say(note)
    result = classifier(unlabelled.x)
    labels = result.labels.tolist()
    if kaggle:
        text = exports.csv_text(["ImageId", "Label"], enumerate(labels, 1))
    else:
        text = exports.csv_text(
            ["id", "label", "confidence"], zip(unlabelled.ids, labels, result.confidence.tolist())
        )
    if file:
        file.write_bytes(text.encode())
    else:
        click.echo(text, nl=False)


@click.command("import")
@click.argument("file")
@click.option("--like", required=True, metavar="RUN", help="The run whose samples were predicted.")
@click.option("--name", required=True, metavar="NAME", help="The new run's name.")
@output.json_option
def import_(file: str, like: str, name: str, as_json: bool) -> None:
    """Store another model's predictions as a run."""
    from knnlab.analysis import phrases
    from knnlab.runs.imports import import_predictions

    made = import_predictions(file, like, name)
    if as_json:
        output.json_lines([made])
    else:
        output.paragraph(phrases.headline(made))


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
def app(flags: tuple[str, ...]) -> None:
    """Open the dashboard. FLAGS go to Streamlit, such as --server.port 8600."""
    from streamlit.web import cli

    sys.argv = ["streamlit", "run", str(paths.BUNDLE / "app.py"), *flags]
    cli.main(prog_name="streamlit")


COMMANDS = (run, study, predict, import_, app)
