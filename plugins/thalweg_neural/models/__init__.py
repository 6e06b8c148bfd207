"""A whole model of a table: fitting, testing, saving and running it."""
