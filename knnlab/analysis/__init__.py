"""Reading runs: comparisons, queries, explanations, predictions, charts and reports."""
