"""The parts of `attach.measure`: they start and stop pods, watch them, and record timestamps."""
