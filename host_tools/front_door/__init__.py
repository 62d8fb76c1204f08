"""Train dissolved-gas classifiers, generate fixed-point firmware, and prove that it matches Python."""
