"""Sees what a process tree reads and writes.

`seccomp.available` and `tracer.serve` are the whole interface.
"""
