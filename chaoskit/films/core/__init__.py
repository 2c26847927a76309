"""What the scenes share."""
