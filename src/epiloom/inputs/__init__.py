"""Joining what the readers give: which files, which samples, which positions and which scale."""
