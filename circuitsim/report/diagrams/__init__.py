"""Circuit diagrams, laid out by Graphviz."""
