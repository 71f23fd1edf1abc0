"""Judging one node. Pure functions, from its looks to its outcome."""
