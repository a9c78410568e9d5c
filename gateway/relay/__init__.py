"""A message's way from client to upstream and back, through the checks."""
