"""Building firmware, running it on a virtual board, and flashing it."""
