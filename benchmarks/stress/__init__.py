"""Seeded right and wrong solutions, crossed with distortions. No code here is shared with the readers."""
