"""Seeded cohorts with known truth, for the demo, tests and benchmarks. Public."""

from epiloom.simulate.arrays import Simulated, cohort
from epiloom.simulate.idat import write_idats
from epiloom.simulate.intensities import copies, copy_changes, total_signals
from epiloom.simulate.reads import Sequenced, sequence
from epiloom.simulate.syndromes import with_syndromes
from epiloom.simulate.tables import with_traits

__all__ = [
    "Sequenced",
    "Simulated",
    "cohort",
    "copies",
    "copy_changes",
    "sequence",
    "total_signals",
    "with_syndromes",
    "with_traits",
    "write_idats",
]
