"""Cohorts with known truth, and ways to run and score them. Tests and benchmarks share these, and nothing else."""
