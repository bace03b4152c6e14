"""A contract harness and fuzzer for LLM prompt caches, with a reference compressor."""
