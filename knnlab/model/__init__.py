"""The classifier: feature steps, a metric and the vote, joined in one pipeline."""
