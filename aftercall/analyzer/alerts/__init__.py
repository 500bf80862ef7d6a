"""Checking alerts, and sending their webhooks and the weekly digests."""
