"""Measures the installed product from outside. docs/performance.md has the method and the latest figures."""
