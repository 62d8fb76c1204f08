"""Putting firmware on a device."""
