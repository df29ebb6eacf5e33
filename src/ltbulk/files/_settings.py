"""The options of a run that concern files, and not what is done to their rows."""

import codecs
from dataclasses import dataclass

from .._base.describe import quoted
from .._base.options import must, one_of
from .._formats.locations import Format, named_format
from .._formats.request import QUOTINGS


@dataclass(frozen=True, kw_only=True)
class Settings:
    overwrite: bool = False
    resume: bool = False
    spreadsheet_safe: bool = False
    input_format: str | None = None
    output_format: str | None = None
    text_encoding: str | None = None
    quoting: str | None = None
    workers: int | None = None

    def __post_init__(self) -> None:
        self.formats()
        if self.quoting is not None:
            one_of("quoting", self.quoting, QUOTINGS)
        try:
            "".encode(self.text_encoding or "utf-8")
            codecs.getincrementaldecoder(self.text_encoding or "utf-8")("replace").decode(b"a")
        except (LookupError, ValueError):
            wanted = "name a text codec, such as cp1252"
            raise ValueError(must("text_encoding", wanted, quoted(self.text_encoding))) from None

    def formats(self) -> tuple[Format | None, Format | None]:
        return (
            named_format("input_format", self.input_format),
            named_format("output_format", self.output_format),
        )
