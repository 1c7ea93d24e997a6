"""The check that an author runs on an engine: `epiloom check NAME`, or `check_engine` in a test. Public."""

from epiloom.runtime.conformance import check_engine

__all__ = ["check_engine"]
