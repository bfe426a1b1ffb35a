"""From a table to a classifier with its evidence: all that the solve command does."""
