"""Makes one transcript of model calls that each repeat some of the history."""
