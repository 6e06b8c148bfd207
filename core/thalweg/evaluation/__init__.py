"""From a position to its evaluation: bounds, budget, cache and the call."""
