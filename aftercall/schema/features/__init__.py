"""What users set up and ask for: monitors, experiments, alerts, reasons, reviews and judging."""
