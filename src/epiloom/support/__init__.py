"""Plumbing that several stages share. It knows nothing of them, and plugins do not import it."""
