"""Frozen values, canonical JSON and the contracts. Imports nothing else of ours."""
