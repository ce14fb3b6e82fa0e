"""Measurements that anyone can rerun. docs/benchmarks.md has the methods and figures."""
