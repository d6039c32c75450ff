"""Results, stored by content and found by fingerprint."""
