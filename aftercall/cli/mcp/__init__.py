"""`aftercall mcp`: read-only tools for a coding agent, over the API."""
