"""Making runs: settings, splits, experiments, studies and background jobs."""
