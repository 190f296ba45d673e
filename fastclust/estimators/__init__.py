"""scikit-learn estimators. Each checks its input, calls one fit function and names the results."""
