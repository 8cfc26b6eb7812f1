"""Training, adapting, and the evaluation."""
