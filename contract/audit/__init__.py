"""Recorded traffic as it is: where the cache missed, why, whose doing it was and what it cost."""
