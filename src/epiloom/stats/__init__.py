"""Statistics that more than one engine needs. Public: engines may import any module here."""
