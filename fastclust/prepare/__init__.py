"""From a table to a matrix: its columns by name, missing values and scaling."""
