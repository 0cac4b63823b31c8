import os

# These tests need a running Heat: see `make test-differential`.
collect_ignore_glob = [] if os.environ.get("REFERENCE_URL") else ["test_*.py"]
