"""What clients sent: spans, log records and reports, and which call each belongs to."""
