"""Storage for judges: their versions, verdicts and costs, and the gold that they learn from."""
