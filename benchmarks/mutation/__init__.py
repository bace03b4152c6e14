"""Mutation tests of the judge, on the reference compressor."""
