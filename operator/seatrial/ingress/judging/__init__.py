"""Pure functions that turn a scale test's observations into results and findings."""
