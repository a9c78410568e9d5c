"""Trains the scanner's classifier. Needs the dependency group `training`."""
