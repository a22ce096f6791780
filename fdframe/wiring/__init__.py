"""From installed plugins and a recipe's text to checked, frozen settings."""
