"""Plots of gates, wrong rows and tolerance. matplotlib is loaded only when one is rendered."""
