"""The ways from payloads to plaintext."""
