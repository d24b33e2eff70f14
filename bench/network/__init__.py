"""Benchmarks on test hosts behind a shaped switch."""
