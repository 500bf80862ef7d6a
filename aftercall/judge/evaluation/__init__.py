"""Measures a judge against conversations whose goals are already labelled."""
