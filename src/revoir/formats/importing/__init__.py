"""What every import shares."""
