"""Other optimisation libraries as algorithms: one module and one entry for each library."""
