"""The model file, which holds a model for inference and nothing about its documents."""
