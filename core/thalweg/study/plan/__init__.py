"""From what the user asked for to the trials that must be run, refusing what is wrong."""
