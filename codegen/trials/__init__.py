"""Regression vectors for the monitor: short histories, what the reference answers, and their C."""
