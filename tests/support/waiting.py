import time

PATIENCE = 60.0
"""In seconds. Only a test that fails waits this long, so it is set for a machine that is very busy."""


def until(probe, seconds=PATIENCE):
    """The probe's first truthy value."""
    started = time.monotonic()
    while not (value := probe()):
        waited = time.monotonic() - started
        assert waited < seconds, f"still {value!r} after {seconds:g} s"
        # A probe is often a query, which takes the processor from the work that it waits for.
        time.sleep(min(0.1 + waited / 3, 0.4 + waited / 20, 2))
    return value
