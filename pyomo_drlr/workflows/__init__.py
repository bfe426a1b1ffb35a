"""What the solve, predict and audit commands do, without their output, and the saved model."""
