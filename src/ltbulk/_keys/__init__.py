"""The index from device ids to rows, and the reading of key files."""
