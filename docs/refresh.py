"""Rewrite the tables in docs/ that come from the code: make docs."""

import re
from pathlib import Path

from knnlab import store
from knnlab.core import limits
from knnlab.model import features, metrics, weights

FOLDER = Path(__file__).parent


def table(header, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def choices(entries):
    rows = (
        (f"`{entry.usage(name)}`", entry.summary, "images" if entry.images else "any")
        for name, entry in entries.items()
    )
    return table(["Name", "Meaning", "Data"], rows)


def schema():
    def section(name, about, columns):
        rows = ((f"`{column.name}`", column.about) for column in columns)
        return f"### `{name}`\n\n{about}.\n\n{table(['Column', 'Meaning'], rows)}"

    return "\n".join(section(*each) for each in store.schema())


def stated_limits():
    unpacked = (
        f"{limits.MAX_UNPACKED_BYTES / 1e6:.0f} MB, or {limits.MAX_UNPACKED_RATIO} times its size if more"
    )
    rows = {
        "Samples in a split": f"{limits.MAX_SAMPLES:,}",
        "Values in a sample": f"{limits.MAX_VALUES_PER_SAMPLE:,}",
        "Size of a value": f"±{limits.MAX_MAGNITUDE:g}",
        "Classes": f"{limits.MAX_CLASSES:,}",
        "k and `--max-k`": f"{limits.MAX_K:,}",
        "Runs in a sweep": f"{limits.MAX_SWEEP:,}",
        "Folds, where something is fitted in each": f"{limits.MAX_FITTED_FOLDS:,}",
        "A run's name": f"{limits.MAX_NAME} characters",
        "A compressed file, unpacked": unpacked,
        "An upload": f"{limits.MAX_UPLOAD_MB:,} MB; give a path for more",
        "A query on the SQL page": f"{limits.QUERY_SECONDS} seconds and {limits.QUERY_MEMORY_MB:,} MB of memory",
    }
    return table(["What", "Limit"], rows.items())


TABLES = {
    "steps": lambda: choices(features.STEPS),
    "metrics": lambda: choices(metrics.METRICS),
    "weights": lambda: table(
        ["Name", "Weight"], ((f"`{e.usage(n)}`", e.summary) for n, e in weights.WEIGHTS.items())
    ),
    "schema": schema,
    "limits": stated_limits,
}


def refreshed(text):
    marked = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
    return marked.sub(lambda found: f"{found[1]}\n{TABLES[found[2]]()}\n{found[3]}", text)


if __name__ == "__main__":
    for page in FOLDER.glob("*.md"):
        page.write_text(refreshed(page.read_text(encoding="utf-8")), encoding="utf-8")
