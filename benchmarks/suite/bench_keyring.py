"""asv: building a Keyring, and looking ids up in it."""

import ltbulk

from .workloads import device_names, device_numbers, random_index, rows


class Keyring:
    params = (["integers", "strings"], [1_000, 1_000_000])
    param_names = ("ids", "devices")

    def setup(self, kind: str, devices: int) -> None:
        numbers = device_numbers(devices)
        self.ids = numbers if kind == "integers" else device_names(numbers)
        self.keys = rows(devices, 16)
        self.ring = ltbulk.Keyring(self.ids, self.keys)
        self.wanted = self.ids.take(random_index(1_000_000, devices))

    def time_build(self, kind: str, devices: int) -> None:
        ltbulk.Keyring(self.ids, self.keys)

    def time_a_million_look_ups(self, kind: str, devices: int) -> None:
        self.ring.index(self.wanted)
