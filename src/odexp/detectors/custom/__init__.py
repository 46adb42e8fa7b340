"""Make a method of a network that the user brings: any PyTorch module, or a training loop of their own."""
