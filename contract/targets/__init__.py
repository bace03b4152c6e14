"""Systems under test, adapted to the one target interface."""
