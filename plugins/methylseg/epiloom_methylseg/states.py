"""The four states. Their codes are the original's."""

LOW, PMD, INTERMEDIATE, HIGH = range(4)
NAMES = ["Low", "PMD", "Intermediate", "High"]
COLOURS = {"Low": "#0072b2", "PMD": "#d55e00", "Intermediate": "#009e73", "High": "#999999"}
