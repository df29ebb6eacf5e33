"""Operations on bits and bytes. Bit 0 is the least significant."""


def rotate_left(x, n, width):
    return (x << n | x >> (width - n)) & ((1 << width) - 1)


def rotate_right(x, n, width):
    return rotate_left(x, width - n, width)


def xor(a, b):
    return bytes(x ^ y for x, y in zip(a, b, strict=True))


def pieces(data, size):
    """Cut data into pieces of `size` bytes. The last may be shorter, but is never empty."""
    return [data[i : i + size] for i in range(0, len(data), size)]


def inverse(table):
    return [table.index(i) for i in range(len(table))]


def linear_map(images):
    """Return the function, linear over GF(2), that takes `1 << i` to `images[i]`."""
    # A table per input byte, since a loop over bits would dominate the suite's time.
    tables = []
    for group in pieces(images, 8):
        table = [0]
        for image in group:
            table += [entry ^ image for entry in table]
        tables.append(table)

    def apply(x):
        y = 0
        for table in tables:
            y ^= table[x & 0xFF]
            x >>= 8
        return y

    return apply


def bit_permutation(places):
    """Return the function that moves bit `i` to `places[i]`."""
    return linear_map([1 << place for place in places])


def nibble_substitution(sbox, size):
    """Return the function that applies `sbox` to every nibble of a number of `size` bytes."""
    table = bytes(sbox[byte >> 4] << 4 | sbox[byte & 15] for byte in range(256))
    return lambda x: int.from_bytes(x.to_bytes(size, "big").translate(table), "big")
