"""Telling a panel's raters apart, by names derived from a secret so that none needs storing."""

import hmac
from ipaddress import IPv6Address, IPv6Network, ip_address


def invitation_link(secret: bytes, name: str) -> str:
    return _derive(secret, "invitation", name).hex()[:32]


def rater_code(secret: bytes, cookie: str) -> str:
    """Short enough to read out. It begins with a letter, so a spreadsheet leaves it alone."""
    digits = _derive(secret, "rater", cookie).hex().upper()
    return f"R{digits[:3]}-{digits[3:7]}-{digits[7:11]}"


def network_of(secret: bytes, address: str) -> str:
    """Stands for a visitor's address. One household has a whole /64 of IPv6 addresses."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return "unknown"
    if isinstance(parsed, IPv6Address):
        address = str(parsed.ipv4_mapped or IPv6Network((int(parsed), 64), strict=False))
    return _derive(secret, "address", address).hex()[:16]


def _derive(secret: bytes, purpose: str, value: str) -> bytes:
    return hmac.digest(secret, f"{purpose}:{value}".encode(), "sha256")
