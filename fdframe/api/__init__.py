"""The Python surface. Its names are imported from ``fdframe``."""
