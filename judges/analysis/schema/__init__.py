"""The facts that a report holds, as dataclasses. Their fields are the keys of the JSON report."""
