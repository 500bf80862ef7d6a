"""Invented calls and a scripted judge, for `aftercall demo`."""
