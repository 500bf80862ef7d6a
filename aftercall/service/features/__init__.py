"""Monitors, experiments, alerts, reviews, reasons, and judging in bulk."""
