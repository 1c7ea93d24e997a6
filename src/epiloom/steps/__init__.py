"""The steps of a run: plain functions from files to files, shared by `epiloom run` and Nextflow."""
