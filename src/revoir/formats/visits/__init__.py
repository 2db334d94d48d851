"""Working out visits from another tool's exchanges."""
