"""Commands that compute: run, study, import and app."""

import sys
from typing import Any

import click

from knnlab.cli import output
from knnlab.cli.flags import WithSettings
from knnlab.core import paths


@click.command(cls=WithSettings, takes=lambda setting: True, sweeps=True)
@click.argument("data")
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


@click.command(cls=WithSettings, takes=lambda setting: setting.section == "data")
@click.argument("name", type=click.Choice(["sliding-window", "preprocessing", "record"]))
@click.option("--data", default="mnist", show_default=True, metavar="DATA", help="Any image data.")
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


COMMANDS = (run, study, import_, app)
