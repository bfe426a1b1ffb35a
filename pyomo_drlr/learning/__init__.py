"""Learning from a sample: folds, the choice of the ball, guarantees, scores and the estimators."""
