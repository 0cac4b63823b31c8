"""The convergence rules. Pure: no store, no cloud and no clock."""
