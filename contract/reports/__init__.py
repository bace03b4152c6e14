"""Renderings of one report. A new format touches no engine file."""
