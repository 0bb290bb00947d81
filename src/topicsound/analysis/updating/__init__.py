"""Adding records to a study, with its topic numbers, names and curation."""
