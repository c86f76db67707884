"""The driver: configuration, placing streams on ranks, checkpoints and stopping."""
