"""How a report spells its numbers."""

from decimal import Decimal


def percent(share: float | None) -> str:
    """
    >>> percent(0.8256), percent(1), percent(0.99996), percent(None)
    ('82.6%', '100.0%', '99.9%', '-')
    """
    return "-" if share is None else f"{share if share >= 1 else min(share, 0.999):.1%}"


def decimal(share: float | None) -> str:
    """
    >>> decimal(0.8256), decimal(0.00031), decimal(0.99996), decimal(None)
    ('0.826', '0.00031', '0.999', '-')
    """
    if share is None:
        return "-"
    return (
        f"{share:.5f}" if 0 < share < 0.001 else f"{share if share >= 1 else min(share, 0.999):.3f}"
    )


def spelled_threshold(threshold: float) -> str:
    """In full and with no exponent, to be copied to a config.

    >>> spelled_threshold(0.03), spelled_threshold(1.2e-7), spelled_threshold(1)
    ('0.03', '0.00000012', '1')
    """
    return f"{Decimal(repr(threshold)):f}"


def quantity(number: float | None, digits: int = 4) -> str:
    """
    >>> quantity(12.3456), quantity(48211.7), quantity(0.000012346), quantity(3e20), quantity(None)
    ('12.35', '48,212', '1.235e-05', '3e+20', '-')
    """
    if number is None:
        return "-"
    return f"{number:,.0f}" if 10 ** (digits - 1) <= abs(number) < 1e15 else f"{number:.{digits}g}"
