"""Drives a virtual board as a site would, and compares all that it shows with a reference of the live side."""
