"""Bundled, fetched and generated data."""
