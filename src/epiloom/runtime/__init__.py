"""Running the schedule on one machine, and publishing its results."""
