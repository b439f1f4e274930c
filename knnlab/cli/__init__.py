"""The command line. Each command imports what it needs, so that the quick ones start at once."""

import io
import sys

import click

from knnlab.cli import predict, results, tune, work
from knnlab.core.errors import KnnlabError
from knnlab.core.version import __version__


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__)
def knnlab() -> None:
    """A workbench for nearest-neighbour classification. Start with `knnlab app` or `knnlab run digits`."""


for command in (tune.tune, *work.COMMANDS, predict.predict, *results.COMMANDS):
    knnlab.add_command(command)


def main() -> None:
    """A user's mistake gives one line on standard error, and a non-zero exit."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe on Windows could not take every label
    try:
        sys.exit(knnlab.main(prog_name="knnlab", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.UsageError as error:
        _fail(
            f"{error.format_message()} See `{error.ctx.command_path if error.ctx else 'knnlab'} --help`.", 2
        )
    except (click.Abort, KeyboardInterrupt):
        _fail("Interrupted. Runs that had finished are kept.", 130)
    except MemoryError:
        _fail(
            "The work is past the limit of the memory that is free. Use fewer samples, or a lower --max-k.", 1
        )
    except (KnnlabError, OSError) as error:
        _fail(str(error), 1)


def _fail(message: str, status: int) -> None:
    click.echo(f"Error: {' '.join(message.split())}", err=True)
    sys.exit(status)
