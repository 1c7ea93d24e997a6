"""Seeded cohorts with known truth, for the demo, tests and benchmarks. Public."""

from epiloom.simulate.arrays import Simulated, cohort
from epiloom.simulate.reads import Sequenced, sequence

__all__ = ["Sequenced", "Simulated", "cohort", "sequence"]
