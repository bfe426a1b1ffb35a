"""The mathematics on arrays: the ball, the loss, the problem, its certificate and its worst cases."""
