"""What is to be minimised: objective, variables and constraints."""
