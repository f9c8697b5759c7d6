"""How much error in its weights a circuit survives: bounds, and random trials."""
