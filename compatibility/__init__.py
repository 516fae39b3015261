"""Keeps programs and run folders of earlier releases working. Nothing else belongs here."""
