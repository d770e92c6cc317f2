"""Holds a table of data/ to its shape in schema/tables.toml."""

KINDS = {str: "text", int: "number", bool: "flag", list: "list", dict: "table"}


def faults_of(value, shape, place=""):
    """`shape` gives the kinds for each path of keys. [] is any row, * any key, and a ? marks what may be left out."""
    kinds = shape.get(place) or shape.get(place + "?")
    if place and KINDS.get(type(value)) not in kinds.split("|"):
        yield f"{place} must be {kinds}"
    elif isinstance(value, list) and (place + "[]") in shape:
        for item in value:
            yield from faults_of(item, shape, place + "[]")
    elif isinstance(value, list) and not all(isinstance(item, str) for item in value):
        yield f"{place} must hold only texts"
    elif isinstance(value, dict):
        prefix = place and place + "."
        keys = [path.removeprefix(prefix) for path in shape if path.startswith(prefix)]
        keys = [key for key in keys if "." not in key and "[" not in key]
        yield from (f"{prefix}{key} is missing" for key in keys if key[-1] not in "?*" and key not in value)
        for key, item in value.items():
            if "*" in keys or key in keys or key + "?" in keys:
                yield from faults_of(item, shape, prefix + ("*" if "*" in keys else key))
            else:
                yield f"{prefix}{key} is unknown"
