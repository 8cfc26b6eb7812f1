"""Measures the methods: ROI figures, the experiments and their reports."""
