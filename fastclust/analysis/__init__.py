"""Questions about a clustering: how many clusters, how stable, and what sets each apart."""
