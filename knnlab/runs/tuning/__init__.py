"""Find the best pipeline: `candidates` lists them, `race` chooses in `heat`s, and `tuner` tests the choice."""
