"""The options: their models, the ways in which they arrive, and their descriptions."""
