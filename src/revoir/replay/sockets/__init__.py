"""Playing recorded WebSockets back to the pages of the replay window."""
