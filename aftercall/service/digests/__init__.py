"""Weekly digests: setting them up, finding what a week has to tell, and putting that in words."""
