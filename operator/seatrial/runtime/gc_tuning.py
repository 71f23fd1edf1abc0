"""Tunes Python's garbage collector, whose pauses would distort the times that trials measure."""

import gc

# Most objects that are built for one event are freed before this many have gathered. The older
# generations are collected sooner than by default, so that a full collection is no rarer.
_THRESHOLDS = (3000, 4, 4)


def tune_garbage_collector() -> None:
    """Call this after the imports, so that full collections can skip the objects they created."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(*_THRESHOLDS)
