import os


def given(*prefixes):
    """The maintainer's own settings, which test servers do not inherit."""
    return {name: value for name, value in os.environ.items() if name.startswith(prefixes)}
