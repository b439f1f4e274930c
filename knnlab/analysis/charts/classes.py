"""Charts over class labels. A click on a cell selects it as `cell`."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import pandas as pd

from knnlab.analysis.charts import style
from knnlab.analysis.charts.style import BLUE, GREY, INK, ORANGE, base, tips

MOST_SHOWN = 20  #: labels on one axis; past this, a chart shows the most telling ones
_FEW = 4
_PAIR = ["true_label", "predicted_label"]


def in_order(labels: Any) -> list[str]:
    """Numbers in numeric order, then text."""
    unique = pd.Series(sorted(set(labels)), dtype=str)
    return unique.sort_values(key=lambda text: pd.to_numeric(text, errors="coerce"), kind="stable").tolist()


def confusion(table: pd.DataFrame, chosen: Sequence[str] = (), change: bool = False) -> Any:
    """A matrix shaded by its errors; with many classes, the most confused pairs. `change` signs them."""
    labels = in_order([*table.true_label, *table.predicted_label])
    many = len(labels) > MOST_SHOWN
    if not many:
        grid = pd.MultiIndex.from_product([labels, labels], names=_PAIR)
        table = table.set_index(_PAIR).reindex(grid, fill_value=0).reset_index()
    wrong = table.true_label != table.predicted_label
    errors = table.n.abs() * wrong
    table = table.assign(
        errors=errors,
        text=[format(n, "+d" if change else "d") if n else "" for n in table.n],
        fill=pd.Series(ORANGE, table.index).mask(table.n < 0, BLUE).where(errors > 0, GREY),
        shade=(0.12 + 0.6 * errors / max(errors.max(), 1)).where(errors > 0, 0.2 - 0.15 * wrong),
        chosen=[list(pair) == list(chosen) for pair in zip(table.true_label, table.predicted_label)],
    )
    return _pairs(table[errors > 0], change) if many else _matrix(table, labels, change)


def _pairs(table: pd.DataFrame, change: bool) -> Any:
    table = table.sort_values(["errors", *_PAIR], ascending=[False, True, True]).head(MOST_SHOWN)
    if table.empty:
        said = base(pd.DataFrame({"text": ["No change in the errors" if change else "No errors"]}))
        words = said.mark_text(color=INK, size=16).encode(text="text:N")
        return words.add_params(alt.selection_point("cell", fields=_PAIR)).properties(height=60)
    short = style.shortened([*table.true_label, *table.predicted_label])
    table["pair"] = table.true_label.map(short) + " → " + table.predicted_label.map(short)
    x = alt.X(
        "n:Q", title="change in errors" if change else "errors", axis=alt.Axis(format="d", tickMinStep=1)
    )
    chart = base(table).encode(x, style.rows("pair", table.pair, "most confused: true → predicted"))
    bars = _clickable(chart.mark_bar(cursor="pointer"), _PAIR, tips(*_PAIR, n=","))
    return bars.properties(height=alt.Step(20))


def _matrix(table: pd.DataFrame, labels: list[str], change: bool) -> Any:
    """With a few classes, each cell also gives its share of the true class."""
    few, short = len(labels) <= _FEW, style.shortened(labels, 18)
    names = [short[label] for label in labels]
    shares = (table.n / table.groupby("true_label").n.transform("sum")).fillna(0)
    table = table.assign(
        row=table.true_label.map(short), column=table.predicted_label.map(short), share=shares
    )
    level = max(map(len, names)) < (36 // len(names) if few else 4)
    axis = alt.Axis(
        labelAngle=0 if level else -40, labelLimit=0, labelOverlap=False, labelFlush=False, ticks=False
    )
    x = alt.X("column:N", title="predicted", scale=alt.Scale(domain=names), axis=axis)
    chart = base(table).encode(x, style.rows("row", names, "true"))
    layers = _clickable(chart.mark_rect(cursor="pointer"), _PAIR, tips(*_PAIR, n=","))
    if few and not change:
        layers += chart.mark_text(color=INK, size=20, dy=-7).encode(alt.Text("n:Q", format=","))
        layers += chart.mark_text(color=INK, size=12, dy=14).encode(alt.Text("share:Q", format=".0%"))
    else:
        layers += chart.mark_text(color=INK, size=20 if few else 11 if len(labels) < 13 else 8).encode(
            text="text:N"
        )
    return layers.properties(height=alt.Step(max(18, min(260 // len(labels), 76))))


def outcomes(counts: pd.Series, chosen: str, reference: str, other: str) -> Any:
    """The 2 x 2 table of right and wrong, from the count of each outcome of `queries.paired`."""
    table = pd.DataFrame(
        [
            ("both right", "right", "right", GREY, 0.15),
            ("broken", "right", "wrong", ORANGE, 0.45),
            ("fixed", "wrong", "right", BLUE, 0.45),
            ("both wrong", "wrong", "wrong", GREY, 0.15),
        ],
        columns=["outcome", "reference", "other", "fill", "shade"],
    )
    table = table.assign(n=table.outcome.map(counts).fillna(0), chosen=table.outcome == chosen)
    x = alt.X("other:N", title=other, axis=alt.Axis(orient="top", labelAngle=0, ticks=False, domain=False))
    chart = base(table).encode(x, style.rows("reference", ["right", "wrong"], reference))
    numbers = chart.mark_text(color=INK, size=22, dy=-8, fontWeight=600).encode(alt.Text("n:Q", format=","))
    words = chart.mark_text(color=INK, size=13, dy=16).encode(text="outcome:N")
    cells = _clickable(chart.mark_rect(cursor="pointer"), ["outcome"], tips("outcome", n=","))
    return (cells + numbers + words).properties(height=alt.Step(84))


def _clickable(cells: alt.Chart, fields: list[str], hints: list[alt.Tooltip]) -> Any:
    return cells.encode(
        fill=alt.Fill("fill:N", scale=None),
        fillOpacity=alt.FillOpacity("shade:Q", scale=None),
        stroke=alt.when("datum.chosen").then(alt.value(INK)).otherwise(alt.value("transparent")),
        tooltip=hints,
    ).add_params(alt.selection_point("cell", fields=fields, toggle=False))


def class_changes(table: pd.DataFrame) -> Any:
    """Of `queries.class_changes`: the labels with most changes."""
    most = table.groupby("true_label").n.sum().nlargest(MOST_SHOWN).index
    table = table.assign(signed=table.n.where(table.outcome == "fixed", -table.n))[
        table.true_label.isin(most)
    ]
    short = style.shortened(most)
    table["row"] = table.true_label.map(short)
    colours = alt.Scale(domain=["broken", "fixed"], range=[ORANGE, BLUE])
    chart = base(table).encode(
        alt.X("signed:Q", title="samples", axis=alt.Axis(labelExpr="abs(datum.value)", tickMinStep=1)),
        style.rows("row", map(short.get, in_order(most)), "true"),
        alt.Color("outcome:N", scale=colours, legend=style.legend()),
        tooltip=tips("true_label", "outcome", n=","),
    )
    return chart.mark_bar().properties(height=alt.Step(24))


def class_bars(
    table: pd.DataFrame, field: str, title: str, marked: str, form: str = "~g", among: Sequence[str] = ()
) -> Any:
    """One number for each `label`, in the table's order. The marked label stands out. `among` are all the classes."""
    table = table.head(MOST_SHOWN).assign(
        fill=lambda rows: (rows.label == marked).map({True: BLUE, False: GREY}),
        row=lambda rows: rows.label.map(style.shortened([*rows.label, *among], 30)),
    )
    chart = base(table).encode(
        alt.X(f"{field}:Q", title=title, axis=alt.Axis(format=form, tickCount=5)),
        style.rows("row", table.row, "class"),
        fill=alt.Fill("fill:N", scale=None),
        tooltip=tips("label", **{field: form}),
    )
    return chart.mark_bar().properties(height=alt.Step(22))
