"""How labelled readings become a network."""
