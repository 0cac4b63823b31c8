"""The functions that only turn values into values. Those that read the stack are in `evaluator`."""
