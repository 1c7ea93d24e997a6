"""From what the readers give to a checked cohort, in blocks and in samples."""
