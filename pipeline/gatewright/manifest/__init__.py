"""Turns manifests/pipeline.yaml into tasks, or into everything that is wrong with it."""
