"""`aftercall import`: from a file to entries, from entries to requests, and the two passes over them."""
