"""The benchmarks behind docs/measurements.md. Each module has `run(scale)`, which yields rows."""
