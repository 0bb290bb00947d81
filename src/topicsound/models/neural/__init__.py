"""Neural topic models. Only training and inference require PyTorch; stored runs are read without it."""
