"""The shipped plugin sets. Each registers through an entry point of its own."""
