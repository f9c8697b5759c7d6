"""Finding and studying weights: fitting, repair, synthesis, tolerance and geometry."""
