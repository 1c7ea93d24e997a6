"""Finding plugins, and a driver for each kind of engine."""
