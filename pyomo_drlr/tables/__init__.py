"""From a file to a data frame, and from there to the matrix of a problem."""
