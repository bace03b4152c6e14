"""The compressor's ways in: an HTTP relay for the proxy, the gateway and the recorder, and SDK wrappers."""
