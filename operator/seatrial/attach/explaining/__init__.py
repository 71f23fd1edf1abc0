"""Explains pod starts that nobody watched, from the objects and Events that the cluster still has.

`reconstruct` turns those into the same facts that a probe records, and `explain` gives them to the
probe's own judge. Nothing here does I/O. Times come from the API's timestamps, in whole seconds.
"""
