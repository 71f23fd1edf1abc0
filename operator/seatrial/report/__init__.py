"""Turns the status of a trial or a gate into a report.

Each kind's module builds a `View`, made of tables, notes and plots. Each format (text, JUnit, HTML)
draws any View, so a format knows nothing about the kinds.
"""
