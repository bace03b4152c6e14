"""Time and peak memory of every feature, and the power of the fuzzer."""
