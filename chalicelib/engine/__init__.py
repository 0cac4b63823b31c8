"""The rules by which a stack gets from what it is to what was asked for.

The engine is pure. It is handed a tree of records, messages, the time and a source of ids, and it hands back commits
and batches of calls. It reaches no store, cloud, clock or setting, so any round can be lost, repeated or only imagined.

Each layer uses only those below it:

    reconcile      one round of the driver
    preview        the same rules on a tree that is thrown away
    settle         all that can be done without the cloud; beside it, `inbox` and `dispatch`
    unattended     work that no request asked for: health checks, repair, scaling and restarts
    stack          one stack's operation
    resource       one resource's part in it
    operations     beginning and ending an operation. Beside it: `door`, what may start, and `gate`, what may go
    chronicle      the history of operations
    round          what every rule is handed
    evaluate       what templates mean, given a tree
    polling        how often an object is looked at
    state          the records, and their changes
"""
