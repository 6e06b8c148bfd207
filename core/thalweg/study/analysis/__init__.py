"""From stored runs to numbers: summaries, tests and rankings. A new statistic goes here."""
