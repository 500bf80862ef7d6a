"""A package, so that the browser and the shared server stop after its last test."""
