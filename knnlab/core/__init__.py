"""What every other package shares: errors, limits, paths, arrays, option syntax, statistics and threads."""
