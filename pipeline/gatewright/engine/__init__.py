"""Decides what must run and runs it. The only importer of doit."""
