"""Least squares and curve fitting."""

from thalweg.api.fitting.fits import curve_fit, least_squares

__all__ = ["curve_fit", "least_squares"]
