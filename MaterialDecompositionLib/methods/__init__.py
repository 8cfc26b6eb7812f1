"""The decomposition methods. Each turns one slice of the pair into densities; `table` lists them."""
