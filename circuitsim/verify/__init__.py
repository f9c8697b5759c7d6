"""Checking a circuit against its expectations."""

from circuitsim.verify.verification import verify

__all__ = ["verify"]
