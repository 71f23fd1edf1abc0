"""One file for each command: its flags and its help.

`seatrial --help` loads them all, so each imports the models and the API client only when it runs.
"""
