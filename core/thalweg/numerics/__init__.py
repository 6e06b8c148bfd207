"""Finite differences and linear algebra, on plain arrays."""
