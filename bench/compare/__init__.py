"""Compares Tern with other MPI libraries. Run it as `make compare`, or `python3 -m bench.compare`."""
