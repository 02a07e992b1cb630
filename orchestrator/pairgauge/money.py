"""Money is integer cents everywhere, and a decimal string only at the edges."""

from decimal import Decimal


def to_cents(amount: Decimal | str) -> int:
    return int(Decimal(amount) * 100)


def to_decimal(cents: int) -> str:
    return f"{Decimal(cents) / 100:.2f}"
