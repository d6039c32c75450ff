"""Pure functions of a run record."""
