"""Names of files and folders. Reruns find their earlier files by these, so they must not change."""

import hashlib


def text_digest(text: str, length: int = 6) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:length]


class Names:
    """Hands out names that differ even where a file system ignores letter case."""

    def __init__(self, *reserved: str) -> None:
        self._taken = set(reserved)

    def claim(self, name: str, owner: str) -> str:
        """`name`, followed by a digest of `owner` if it has been taken."""
        if name.casefold() in self._taken:
            name += f"_{text_digest(owner)}"
        self._taken.add(name.casefold())
        return name
