"""The values and protocols that pass between the core and its plugins."""
