"""The papers' tables, and synthetic readings to try things with."""
