"""Results on standard output."""

import shutil
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object per line.")
k_option = click.option("--k", type=int, help="Read every run at this k.  [default: each run's own]")
same_samples_option = click.option(
    "--same-samples",
    is_flag=True,
    help="Pair runs on two descriptions of the same samples, such as two embeddings.",
)


def json_lines(records: Iterable[Any]) -> None:
    from knnlab.analysis.exports import to_json

    for record in records:
        click.echo(to_json(asdict(record)))


def grid(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    lines = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    click.echo("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))


def table(rows: Sequence[dict[str, str]]) -> None:
    """Rows of text: as a grid, or as one paragraph each where a cell is a long sentence."""
    if max(len(value) for row in rows for value in row.values()) <= 100:
        header = [name for name in rows[0] if any(row[name] for row in rows)]
        return grid(header, ([row[name] for name in header] for row in rows))
    for row in rows:
        (_, title), *rest = row.items()
        paragraph(title)
        for name, value in rest:
            paragraph(f"{name}: {value}", indent="  ")
    return None


def paragraph(text: str, indent: str = "") -> None:
    """Wrapped for a terminal, and on one line for a program."""
    width = shutil.get_terminal_size((10_000, 0)).columns
    click.echo(textwrap.fill(_cell(text), width, initial_indent=indent, subsequent_indent=2 * indent))


def _cell(value: Any) -> str:
    """Users' text cannot move the cursor or break a row."""
    text = "NULL" if value is None else str(value)
    return text if text.isprintable() else repr(text)[1:-1]
