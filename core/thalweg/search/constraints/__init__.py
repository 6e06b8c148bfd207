"""Constraint handling: rounds on a merit for algorithms that know none, and the repair."""
