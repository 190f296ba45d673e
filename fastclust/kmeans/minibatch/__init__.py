"""Mini-batch k-means (Sculley 2010): each centre is the mean of all rows it was ever given."""
