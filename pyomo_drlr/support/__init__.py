"""Errors, wording, files, threads and parallel work. Nothing here knows about regression."""
