import time


def until(check, timeout=60, what=None):
    """Returns `check()` once it is true."""
    deadline, pause = time.monotonic() + timeout, 0.02
    while not (found := check()):
        assert time.monotonic() < deadline, f"Timed out waiting for {what() if what else check.__name__}"
        time.sleep(pause)
        pause = min(pause * 1.3, 0.5)
    return found
