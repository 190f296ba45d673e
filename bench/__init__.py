"""Benchmarks. `python -m bench --help` runs them and writes docs/benchmarks.md."""
