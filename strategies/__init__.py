"""Hypothesis strategies for scripts."""
