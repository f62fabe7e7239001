"""The report's figures, each from a `Scope`. `judges.analysis.build` puts them together."""
