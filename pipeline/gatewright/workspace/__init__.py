"""The machine as tasks see it: git, globs, digests, processes, observation."""
