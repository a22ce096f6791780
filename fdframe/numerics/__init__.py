"""Array mathematics that the core and the plugin sets share. Every module here is public."""
