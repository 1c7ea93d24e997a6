"""From options, sheet and design to a plan and its schedule."""
