"""What clients and providers send: scripts, and the four APIs' requests, replies and streams."""
