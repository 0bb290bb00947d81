"""Topic models. A model is an immutable configuration, and training it returns a `Fit`."""
