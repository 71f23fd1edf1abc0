"""The parts of `judge`: pure functions from facts to results and findings."""
