"""Events, files and reports."""
