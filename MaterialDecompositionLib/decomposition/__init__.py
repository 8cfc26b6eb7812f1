"""The job that every interface runs, and its result."""
