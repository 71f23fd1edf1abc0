"""Python's collector of cycles, tuned for a process that times what it sees."""

import gc

# Most of what is built for an event or a node is freed before this many objects have gathered.
# At 10,000, dead cycles held 3 MB. With 500 gates, only 5 % of them reached the oldest generation.
# Its collection walks every resource's objects and stops the event loop, so it is made rare.
_THRESHOLDS = (3000, 4, 20)


def collect_garbage_sparingly() -> None:
    """Call it after the imports: what they made lasts, yet each full collection would walk it."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(*_THRESHOLDS)
