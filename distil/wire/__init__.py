"""Plumbing with no judgement in it, shared by the judge and the compressor."""
