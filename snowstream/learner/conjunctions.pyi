from typing import NamedTuple

class Conjunction(NamedTuple):
    tests: list[str]  # Such as "amount > 120" and "country = fr". The example meets them all.
    share: float  # Of the label's recent examples, those that meet them too.
    rival_share: float
