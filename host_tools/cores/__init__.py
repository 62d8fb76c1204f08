"""Compiling C for a processor core, and running it on an emulation of that core."""
