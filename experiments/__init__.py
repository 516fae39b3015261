"""Campaigns, run folders and the command line."""
