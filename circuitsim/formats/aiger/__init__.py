"""AIGER: and-inverter graphs, in binary or ASCII. A literal is twice a variable, plus 1 if negated."""
