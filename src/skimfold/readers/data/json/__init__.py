"""JSON, JSON Lines and notebooks."""
