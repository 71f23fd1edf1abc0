"""The parts of `prepare` and `measure`."""
