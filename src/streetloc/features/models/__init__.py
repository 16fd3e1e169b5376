"""The PyTorch modules. Nothing else under `features` imports PyTorch until a model must be made."""
