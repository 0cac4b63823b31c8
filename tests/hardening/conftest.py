# The slow ones run when they are named: see make/hardening.mk.
collect_ignore = ["slow"]
