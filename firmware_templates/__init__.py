"""Jinja templates and plain C sources. This package holds no Python logic."""
