"""Live monitoring: from what a source hands over to lines, metrics and a state file."""
