"""The commands for before shipping: `scenarios` makes the tests, and `check` reads their results."""
