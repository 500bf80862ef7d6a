"""OTLP requests to rows, a whole batch at a time."""
