"""Measures, monitors, outcomes, alerts, reviews, reasons, and judging in bulk."""
