"""The commands: `epiloom`, and the executables that Nextflow calls."""
