"""From numbers and categories to the matrix of a problem, and from coefficients back to the file."""
