"""Building firmware, and running it on a virtual board."""
