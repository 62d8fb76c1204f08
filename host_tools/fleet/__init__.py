"""Transformers' histories, and what they say about a fleet."""
