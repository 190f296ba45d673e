"""A package, so that another one named `tests` in the environment cannot shadow it."""
