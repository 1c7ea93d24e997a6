"""Seeded cohorts with known truth, for the demo, tests and benchmarks. Public."""

from epiloom.simulate.arrays import Simulated, cohort

__all__ = ["Simulated", "cohort"]
