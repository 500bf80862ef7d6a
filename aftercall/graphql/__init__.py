"""The API: Strawberry types, one module a subject. Resolvers only call the service layer."""
