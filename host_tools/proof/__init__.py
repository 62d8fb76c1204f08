"""Proving that generated code, and the device that runs it, match the reference."""
