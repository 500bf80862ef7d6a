"""From a call's pieces to one stored call."""
