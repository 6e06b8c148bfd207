"""Least squares and curve fitting."""

from thalweg.api.fitting.fits import curve_fit, least_squares
from thalweg.api.fitting.result import Fit

__all__ = ["Fit", "curve_fit", "least_squares"]
