"""What a job asks of a scheme."""

from abc import ABC, abstractmethod

from ..._arrays.cipher import Cipher
from ..._base.errors import Status
from ..._base.ragged import Ragged
from ..._options import Options
from .._batch import Batch
from .._columns import Need
from .._key_sources import KeySource


class Scheme(ABC):
    """The step of a job that goes from payloads to plaintext."""

    name: str
    #: Whether a row is ok only if its tag is.
    authenticates: bool
    #: The input columns that it reads, besides the payload.
    needs: list[Need]
    #: None where a frame's tag picks its key, so that the two cannot be told apart.
    keys: KeySource | None = None

    @staticmethod
    @abstractmethod
    def takes(cipher: str | Cipher) -> bool: ...

    @abstractmethod
    def __init__(self, options: Options, sent_as: bytes | None) -> None:
        """Refuses options that do not go together. ``sent_as`` is for `keys_from_file`."""

    @abstractmethod
    def load(self) -> object:
        """Reads the keys, unless it has already."""

    @abstractmethod
    def open(self, batch: Batch) -> Ragged:
        """The plaintexts. Faults are flagged, and leave their rows empty or zero."""

    @abstractmethod
    def likely_cause(self, status: Status, sample: Batch) -> str | None:
        """Why no row gets past this status, where the scheme knows better than the job."""
