"""A record of what a target makes of given tool outputs, kept as text and checked for change."""
