"""The `MetricSpec` of each metric that a study reports. `evaluation.registry` lists them."""
