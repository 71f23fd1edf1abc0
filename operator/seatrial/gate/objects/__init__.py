"""The objects that templates describe, as the runner finds, tries, writes and follows them."""
