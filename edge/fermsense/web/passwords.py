"""Salted password hashes. PBKDF2, because a memory-hard hash would take a third of the daemon's memory."""

import hashlib
import hmac
import os
import re
import unicodedata

SHORTEST = 8
LONGEST = 200
# What OWASP advises for PBKDF2 with SHA-256.
_ROUNDS = 600_000
_HASH = re.compile(r"pbkdf2-sha256:([1-9][0-9]{3,6}):([0-9a-f]{32}):([0-9a-f]{64})")


def hash_password(password: str, rounds: int = _ROUNDS) -> str:
    salt = os.urandom(16)
    return f"pbkdf2-sha256:{rounds}:{salt.hex()}:{_digest(password, salt, rounds)}"


def is_hash(text: str) -> bool:
    return _HASH.fullmatch(text) is not None


def matches(password: str, password_hash: str) -> bool:
    _, rounds, salt, digest = password_hash.split(":")
    return hmac.compare_digest(_digest(password, bytes.fromhex(salt), int(rounds)), digest)


def _digest(password: str, salt: bytes, rounds: int) -> str:
    # A Chinese keyboard may type full-width letters and digits.
    typed = unicodedata.normalize("NFKC", password)
    return hashlib.pbkdf2_hmac("sha256", typed.encode(), salt, rounds).hex()
