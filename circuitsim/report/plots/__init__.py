"""The plots themselves. Only this package imports matplotlib."""
