"""The command that classifies new samples."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from knnlab.datasets import Inputs


@click.command()
@click.argument("run")
@click.argument("source", metavar="INPUT")
@click.option("--output", "file", type=click.Path(path_type=Path), help="Write the CSV to this file.")
@click.option("--label", metavar="COLUMN", help="A label column in INPUT, to leave out.")
@click.option("--all-rows", is_flag=True, help="Train on every labelled row, the run's test samples too.")
@click.option(
    "--probabilities", is_flag=True, help="Add the nearest distance, and each class's share of the vote."
)
@click.option("--kaggle", is_flag=True, help="Write a submission: only the id and the label.")
def predict(
    run: str,
    source: str,
    file: Path | None,
    label: str | None,
    all_rows: bool,
    probabilities: bool,
    kaggle: bool,
) -> None:
    """Classify INPUT with a stored run's pipeline, as CSV."""
    from knnlab import datasets, store
    from knnlab.analysis import exports, predictions
    from knnlab.core import progress
    from knnlab.datasets.refusals import listing

    if file:
        exports.suffix_of(file, [".csv"])
    if kaggle and probabilities:
        raise click.UsageError("--kaggle cannot go with --probabilities. Drop one.")
    classifier = predictions.Classifier(store.find(run)[0], all_rows)
    inputs = datasets.load_inputs(source, classifier.data, label=label)
    for note in inputs.notes:
        progress.say(note)
    result = classifier(inputs.x, shares=probabilities)
    if far := inputs.ids[result.far].tolist():
        progress.say(
            f"Doubt {len(far):,} of {len(inputs.x):,} answers, for samples {predictions.FAR}: {listing(far)}."
        )

    columns: list[tuple[str, Any]] = [
        ("id", inputs.ids),
        ("label", result.labels),
        ("confidence", result.confidence),
    ]
    if kaggle:
        columns = _submission(inputs, result.labels, classifier.data.label_column)
    if probabilities:
        columns += [("nearest_distance", result.neighbors.distances[:, 0]), ("far", result.far)]
        columns += [(f"p_{name}", shares) for name, shares in zip(classifier.data.classes, result.shares.T)]
    text = exports.csv_text([name for name, _ in columns], zip(*(values.tolist() for _, values in columns)))
    if file:
        file.write_bytes(text.encode())
    else:
        click.echo(text, nl=False)


def _submission(inputs: "Inputs", labels: Any, label_column: str | None) -> list[tuple[str, Any]]:
    """With the data's own names for the two columns. Kaggle's digits have no ids, and ask for ImageId,Label."""
    import numpy as np

    named = label_column and not label_column.isdecimal() and (inputs.id_column or label_column != "label")
    ids = (inputs.id_column, inputs.ids) if inputs.id_column else ("ImageId", np.arange(len(labels)) + 1)
    return [ids, (str(label_column) if named else "Label", labels)]
