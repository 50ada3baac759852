"""Benchmarks against other engines. README.md says how to run them and what they measure."""
