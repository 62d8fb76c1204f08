"""The two papers as published: the `paper` recipe, and the tables with which they evaluate it."""
