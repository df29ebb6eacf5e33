"""Opens Decryptors that were pickled in format 1, which held private objects, not keywords.

Such a pickle names `Decryptor` first, so this module is imported before its classes are needed.
"""

import importlib
import sys
from collections import namedtuple
from types import ModuleType
from typing import Any


class _Attributes:
    """Stands in for a class that was pickled with its ``__dict__``."""


_Source = namedtuple("_Source", "location columns name")
_OLD_CLASSES: dict[str, dict[str, type]] = {
    "_openers": {"ById": _Attributes},
    "_lorawan": {"LoRaWAN": _Attributes, "SessionColumns": namedtuple("_Session", "encoding")},
    "_keys": {"SentSource": _Source, "KeyColumns": namedtuple("_Keys", "ids keys encoding cipher")},
    "_schemes": dict.fromkeys(["Authenticated", "BlockMode", "SchemeOptions"], _Attributes),
    "_parts": dict.fromkeys(
        ["Parts", "Constant", "Prefix", "BytesColumn", "NumberColumn"], _Attributes
    ),
    "_fields": {"Fields": _Attributes},
}

for _name, _classes in _OLD_CLASSES.items():
    _name = f"{__package__}.{_name}"
    try:
        _module = importlib.import_module(_name)
    except ModuleNotFoundError:
        _module = sys.modules[_name] = ModuleType(_name)
    # A class that still has its name serves as well, since it is given attributes and never used.
    vars(_module).update(_classes | vars(_module))


def migrated(old: dict[str, Any]) -> dict[str, Any]:
    """Takes a job, as it is pickled today, out of a Decryptor's attributes in format 1."""
    opener, fields = old.pop("_opener"), old.pop("_fields")
    keywords: dict[str, object]
    if not hasattr(opener, "_scheme"):
        source, keywords = opener._source, {"cipher": "lorawan"}
    else:
        source, scheme = opener._keys, opener._scheme
        keywords = {"cipher": scheme.cipher, **vars(scheme._options)}
        keywords |= {"id": ",".join(opener._ids), "key_id": ",".join(source.columns.ids)}
    forms = [
        f"{name}:{dtype.kind}{8 * dtype.itemsize}" + {"<": "le", ">": "be", "|": ""}[dtype.str[0]]
        for (name, _), dtype in zip(fields.types, fields._dtypes, strict=True)
    ]
    keywords |= {
        "keys": source.location,
        "key_encoding": source.columns.encoding,
        "payload": old.pop("_payload"),
        "encoding": old.pop("_encoding"),
        "fields": ",".join(forms) or None,
        "output_prefix": old.pop("_status_name").removesuffix("status"),
        **old.pop("_run_options"),
    }
    del old["_spelling"], old["_added"], old["_plaintext_name"]
    return {"keywords": keywords, "name": source.name}
