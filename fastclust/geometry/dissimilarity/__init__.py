"""Every metric, once, for all methods that need only the dissimilarities between items."""
