"""Calls, their agents and their prompt versions."""
