"""Mending one gate of a .circ file."""
