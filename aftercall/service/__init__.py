"""What a user may ask and change, one module a subject. The rules live here, and every front end calls them."""
