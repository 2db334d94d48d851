"""What is kept and what goes: quotas, thinning and forgetting."""
