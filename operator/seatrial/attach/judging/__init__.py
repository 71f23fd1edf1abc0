"""The pure functions with which `attach.judge` turns facts into results and findings."""
