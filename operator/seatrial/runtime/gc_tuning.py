"""Python's collector of cycles, tuned for a process that times what it sees."""

import gc

# Most of what is built for an event or a node is freed before this many objects have gathered.
# At 10,000, dead cycles held 3 MB. The older generations follow sooner than by default,
# so that a full collection is no rarer.
_THRESHOLDS = (3000, 4, 4)


def tune_garbage_collector() -> None:
    """Call it after the imports: what they made lasts, yet each full collection would walk it."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(*_THRESHOLDS)
