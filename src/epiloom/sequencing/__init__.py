"""From many samples' calls to one cohort."""
