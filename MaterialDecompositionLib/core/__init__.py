"""What every other folder builds on: arrays, grids, errors, filters, limits and atomic writing."""
