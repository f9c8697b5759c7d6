"""A circuit's truth table: as a value, and written in each format."""
