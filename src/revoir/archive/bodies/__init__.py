"""Bodies and headers as bytes: compressed, stored once, and stored against each other."""
