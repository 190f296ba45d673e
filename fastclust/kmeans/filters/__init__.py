"""Ways to find every row's nearest centre. They differ in the work they skip, never in result."""
