"""What each column of a data frame is: a number, a category, the label, or no feature at all."""
