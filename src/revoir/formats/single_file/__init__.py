"""One page as an HTML file that needs nothing else."""
