"""Keeping results: saved models, and records that repeat a run."""
