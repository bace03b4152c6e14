"""Runs scripts and recordings through a target, judges them, and shrinks what fails. It prints nothing."""
