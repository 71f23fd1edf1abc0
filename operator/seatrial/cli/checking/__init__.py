"""The parts of `seatrial check`, which runs trials in its own process and installs nothing.

`plan` decides what to run, `clusters` runs each cluster's plan, and `trial_run` gives one trial to
the operator's own code.
"""
