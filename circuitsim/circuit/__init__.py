"""The model: perceptrons, ports, circuits and what is expected of them."""
