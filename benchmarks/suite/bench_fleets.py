"""asv: LoRaWAN frames, firmware byte orders and masking, on one thread."""

import ltbulk
from ltbulk import lorawan

from .workloads import bulk_call, uplinks


class LoRaWAN:
    def setup(self) -> None:
        self.frames, sessions = uplinks(100_000, 10_000)
        self.devices = lorawan.Devices(*sessions)

    def time_uplinks(self) -> None:
        lorawan.decrypt_uplinks(self.frames, self.devices, threads=1)


class Orders:
    param_names = ("order",)
    params = (["reversed", "swap16"],)

    def setup(self, order: str) -> None:
        self.call = bulk_call(
            ltbulk.Cipher("piccolo80", key_order=order, block_order=order), 1 << 16
        )

    def time_blocks(self, order: str) -> None:
        self.call()


class Masking:
    param_names = ("cipher", "shares")
    params = (["fantomas", "gift128", "aes128"], [4, 8])

    def setup(self, name: str, shares: int) -> None:
        self.call = bulk_call(ltbulk.Cipher(name, shares=shares), 2048)

    def time_blocks(self, name: str, shares: int) -> None:
        self.call()
