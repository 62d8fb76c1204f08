"""Folds, scores and their intervals, for any classifier."""
