"""Network architectures and their shipped weights. Only `stored` can be imported without torch."""
