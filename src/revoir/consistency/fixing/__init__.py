"""Adding a rule's missing items to the file that lacks them."""
