"""What the small proxies are built from. It shares nothing with the judge or the reference compressor."""
