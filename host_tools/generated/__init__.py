"""Generated libraries and cores as folders on disk."""
