import os

# Slow, and in need of a package index: only `make test-install` collects these.
collect_ignore_glob = [] if os.environ.get("LATENT_TEST_INSTALL") else ["*"]
