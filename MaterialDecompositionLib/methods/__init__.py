"""The decomposition methods, one a file. `table` lists them."""
