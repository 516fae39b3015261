"""The neutral graph, its operator table and the case file."""
