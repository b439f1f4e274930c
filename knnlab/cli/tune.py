"""The command that finds the best pipeline."""

from typing import Any

import click

from knnlab.cli import output
from knnlab.cli.flags import WithSettings

_SHOWN = 6  # the winner and its runners-up


@click.command(cls=WithSettings, takes=lambda setting: setting.tuned)
@click.argument("data")
@click.option("--cv", metavar="N|loo", help="Repeat the whole choice inside each of N folds, to estimate it.")
@click.option(
    "--budget",
    type=float,
    metavar="SECONDS",
    help="Estimated work to spend on the choice, whatever the clock says.  [default: 30]",
)
@output.json_option
def tune(data: str, as_json: bool, **options: Any) -> None:
    """Find the best features, metric, weights and k for DATA.

    The choice is made by cross-validation on the training samples. The winner and the plain run are then
    tested once, and stored.
    """
    from knnlab.analysis import phrases, trials
    from knnlab.runs.tuning.tuner import Tuner

    runs = Tuner(data, **options).run()
    if as_json:
        output.json_lines(runs)
        return
    search, winner = trials.search_of(runs[-1]), runs[1]
    output.paragraph(phrases.headline(search.result))
    if test := search.against_plain():
        output.paragraph(test.verdict)
    click.echo()
    output.paragraph(f"The winner is {trials.pipeline_text(search.trials[0])}. On the training samples:")
    output.table(search.leaderboard()[:_SHOWN])
    click.echo()
    if not winner.exact:
        output.paragraph(phrases.INEXACT)
    output.paragraph(f"To use it: knnlab predict {winner.run_id} FILE. To repeat it:")
    click.echo(winner.command)
