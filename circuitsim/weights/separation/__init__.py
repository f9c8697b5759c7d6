"""Separating true rows from false ones with one perceptron, or proving that none does."""
