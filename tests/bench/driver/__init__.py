"""Runs lrufs beside its peers and reports. scripts/bench starts it."""
