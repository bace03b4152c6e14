"""What the proxy did and what the provider reported, request by request, with no prompt content."""
