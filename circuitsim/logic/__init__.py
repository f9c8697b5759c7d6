"""Bit-level programs: what circuits and expectations are lowered to, and passes over them."""
