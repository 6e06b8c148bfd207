"""Constraint handling: merits for algorithms that know no constraints, and the repair."""
