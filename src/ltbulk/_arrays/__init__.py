"""The array functions: their ciphers, modes, containers and threads."""
