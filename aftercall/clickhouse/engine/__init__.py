"""Runs SQL, inside this process or on a server. It knows no table of ours."""
