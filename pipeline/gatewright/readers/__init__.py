"""Readers of other tools' formats. Each turns bad input into a Refusal."""
