"""asv: the process's peak memory. It includes the inputs, so read each case against "no call".

Setting up makes no temporary arrays, which would hide a smaller peak in the call.
"""

import numpy as np

import ltbulk

from .workloads import random_index, rows


class Blocks:
    param_names = ("case",)
    params = (["no call", "new result", "in place", "in place, key_index"],)

    def setup(self, case: str) -> None:
        count = 4_000_000
        self.data, self.keys = rows(count, 16), rows(count, 16)
        self.index = random_index(count, count)

    def peakmem_decrypt(self, case: str) -> None:
        options = {
            "new result": {},
            "in place": {"out": self.data},
            "in place, key_index": {"out": self.data, "key_index": self.index},
        }
        if case != "no call":
            ltbulk.decrypt("gift128", self.data, self.keys, threads=1, **options[case])


class RaggedMessages:
    param_names = ("case",)
    params = (["no call", "CTR", "CBC", "CMAC", "gift-cofb"],)

    def setup(self, case: str) -> None:
        count, size = 1_000_000, 24
        offsets = np.arange(0, (count + 1) * size, size)
        self.data = ltbulk.Ragged(rows(1, count * size)[0], offsets)
        self.keys, self.ivs = rows(count, 16), rows(count, 16)

    def peakmem_protect(self, case: str) -> None:
        calls = {
            "CTR": (ltbulk.encrypt, "gift128", {"mode": ltbulk.CTR(self.ivs)}),
            "CBC": (ltbulk.encrypt, "gift128", {"mode": ltbulk.CBC(self.ivs, padding="pkcs7")}),
            "CMAC": (ltbulk.cmac, "gift128", {}),
            "gift-cofb": (ltbulk.seal, "gift-cofb", {"nonce": self.ivs}),
        }
        if case != "no call":
            function, name, options = calls[case]
            function(name, self.data, self.keys, threads=1, **options)
