"""What users set up or ask for: monitors, experiments, alerts, reviews and reasons."""
