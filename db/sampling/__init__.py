"""Store which items were drawn for labelling. Samples are designed in `judges.analysis`."""
