"""Network architectures, their weights and inference. `table`, `stored`, `inputs` and `without_torch` need no torch."""
