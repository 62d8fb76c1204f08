"""The C kernel: how a program is laid out for each core, and the sources that run it."""
