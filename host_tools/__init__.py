"""Building, flashing, emulating and verifying firmware, and the command line."""
