"""The log that a stream of Spark's keeps beside its files. A file that it lacks is left over from a failed batch."""

from __future__ import annotations

import json
import re
import urllib.parse

from sparksql.storage import files

SPARK_STREAM_LOG = "_spark_metadata"
OWN_STREAM_PREFIX = "_stream-"  # of the folder that one of ours keeps there, which readers need not look into

_ENTRY = re.compile(r"(\d+)(\.compact)?")


def committed_names(log: str) -> set[str]:
    """Each file has a name of its own, so the folder may have been moved."""
    found = [(int(name[1]), entry) for entry in files.list_folder(log) if (name := _ENTRY.fullmatch(entry.name))]
    first = max((number for number, entry in found if entry.name.endswith(".compact")), default=0)
    entries, names = {number: entry for number, entry in found if number >= first}, set[str]()
    for number in range(first, max(entries, default=-1) + 1):
        if number not in entries:
            raise OSError(f"its log {SPARK_STREAM_LOG} lacks batch {number}")
        try:
            version, *lines = (files.read_whole(entries[number].path) or b"").splitlines()
            if version != b"v1":
                raise ValueError(version)
            names.update(urllib.parse.unquote(json.loads(line)["path"].rpartition("/")[2]) for line in lines)
        except (ValueError, KeyError, TypeError):
            raise OSError(f"batch {number} in its log {SPARK_STREAM_LOG} is damaged") from None
    return names
