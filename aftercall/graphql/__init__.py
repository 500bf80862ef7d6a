"""The API: Strawberry types, one module a subject, and the REST mirror."""
