"""Prints the live records of a DBF as JSON, in the form of the corpus, as dbfread reads them."""
import hashlib
import json
import sys
from typing import Any

from dbfread import DBF

INLINE_LIMIT_BYTES = 200


def canonical(field: Any, value: Any) -> object:
    if value is None:
        return None
    if field.type in "MGP":
        content = value.encode("latin1") if isinstance(value, str) else bytes(value)
        if len(content) > INLINE_LIMIT_BYTES:
            return {"len": len(content), "sha256": hashlib.sha256(content).hexdigest()}
        if field.type != "M":
            return {"hex": content.hex()}
    if field.type in "CM":
        return value.rstrip(" ").encode("latin1").decode("cp1252")
    if field.type in "NY":
        return f"{value:.{field.decimal_count}f}"
    if field.type == "T":
        return value.isoformat(timespec="milliseconds")
    return value.isoformat() if field.type == "D" else value


table = DBF(sys.argv[1], encoding="latin1")
fields = [field for field in table.fields if field.type != "0"]
rows = [[canonical(field, record[field.name]) for field in fields] for record in table]
json.dump({"names": [field.name for field in fields], "rows": rows, "deleted": len(table.deleted)}, sys.stdout)
