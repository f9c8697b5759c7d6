"""Combinational Verilog. pyslang parses it and settles widths and signs; the rest is here."""
