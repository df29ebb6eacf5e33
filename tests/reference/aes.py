"""AES-128, from `cryptography`."""

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes


def encrypt(key, block):
    return Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(block)


def decrypt(key, block):
    return Cipher(algorithms.AES(key), modes.ECB()).decryptor().update(block)
