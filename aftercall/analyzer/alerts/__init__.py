"""Checking alerts, and sending their webhooks."""
