"""Networks that other tools trained, turned into our float model."""
