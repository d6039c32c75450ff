"""A declarative CI pipeline on doit."""

__version__ = "0.1.0"
