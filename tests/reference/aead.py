"""Sealing and unsealing, for any cipher with 16-byte keys, nonces and tags."""

TAG_SIZE = 16


class Aead:
    def __init__(self, run):
        """`run(key, nonce, ad, data, sealing)` returns the result and its tag."""
        self.run = run

    def seal(self, key, nonce, ad, plaintext):
        ciphertext, tag = self.run(key, nonce, ad, plaintext, sealing=True)
        return ciphertext + tag

    def unseal(self, key, nonce, ad, sealed):
        """Return the plaintext, or None if the tag is wrong."""
        if len(sealed) < TAG_SIZE:
            raise ValueError("shorter than a tag")
        plaintext, tag = self.run(key, nonce, ad, sealed[:-TAG_SIZE], sealing=False)
        return plaintext if tag == sealed[-TAG_SIZE:] else None
