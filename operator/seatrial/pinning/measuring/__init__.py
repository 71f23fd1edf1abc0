"""Gathering the facts: the parts of `prepare` and `measure`, and of `seatrial cpus judge`."""
