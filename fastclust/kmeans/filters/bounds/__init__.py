"""Bounds on each row's distance to each centre (Elkan 2003) or group (Ding et al. 2015).

A row keeps an upper bound for its own centre and, for each group, a lower bound for the other
centres in it. A pass takes a band of rows through four sieves:

1. rows with a lower bound within their reach are scored against their own centre;
2. if visiting what is still within reach would cost more than renewing all bounds at once, they
   are renewed, and step 1 is repeated;
3. the groups within reach are visited, and a centre that shortens a row's reach takes the row;
4. rows whose bounds still overlap are measured in float64.
"""

from fastclust.kmeans.filters.bounds.filter import CenterBounds, GroupBounds

__all__ = ["CenterBounds", "GroupBounds"]
