"""Network training as `thalweg.Problem`s, from arrays, named data sets and tables."""
