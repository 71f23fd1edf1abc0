"""One file for each command: its flags and its help. What is slow to load is imported late."""
