"""The states of visits."""
