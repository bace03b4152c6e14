"""The reference compressor."""
