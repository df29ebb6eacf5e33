"""Benchmarks of the installed ltbulk. docs/performance.md says how to run them."""
