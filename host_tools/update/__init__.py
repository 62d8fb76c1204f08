"""Sends new firmware to a device over its line."""
