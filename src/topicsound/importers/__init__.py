"""Import of runs that other libraries and programs trained."""
