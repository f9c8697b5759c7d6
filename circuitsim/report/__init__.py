"""Showing results: text, files, pictures and notebooks."""
