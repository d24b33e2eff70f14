"""The sweep over calls and sizes: `python3 -m bench.sweep`."""
