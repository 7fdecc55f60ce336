"""Rehearsal in plain Python: when a label runs, and which kept examples are learned again."""

import math
from collections import Counter, defaultdict, deque


def random_bits(learned, draw):
    bits = ((learned + 1) * 0x9E3779B97F4A7C15 + draw * 0xD1B54A32D192ED03) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


def chance(learned, draw):
    return (random_bits(learned, draw) >> 11) / 2**53


def faded(counts, decay):
    return Counter({label: count * decay for label, count in counts.items() if count > 1e-3})


class Rehearsal:
    def __init__(self):
        self.kept = defaultdict(lambda: deque(maxlen=2048))
        self.usual, self.streak, self.recent, self.lengths = (Counter() for _ in range(4))
        self.aftermath = self.longest = self.learned = 0

    def is_long(self, label):
        return self.lengths[label] > 16

    def pace(self):
        return min(1, 4 / max(self.longest, 1))

    def observe(self, label, is_late):
        """How many examples to rehearse."""
        if label not in self.streak:
            self.usual, self.streak = faded(self.usual + self.streak, 0.999), Counter()
            self.longest *= 0.99
        self.streak[label] += 1
        self.recent = faded(self.recent, 0.97)
        streak, span, is_new = self.streak[label], self.recent.total(), not self.usual[label]
        own, others = self.usual[label] or streak, self.usual.total() - self.usual[label]
        share = own / (own + others)
        z = (self.recent[label] - share * span) / math.sqrt(share * (1 - share) * span / 2 + 0.1)
        repeats = streak if is_new and self.aftermath else streak - 1
        is_missing = repeats * others >= (8 if self.aftermath and not is_new else 100) * own
        is_run = not others or (z >= 3 and (is_late or streak > 8)) or is_missing
        self.recent[label] += 1
        self.lengths[label] = self.lengths[label] + 1 if is_run else 0
        self.aftermath = 64 if self.is_long(label) else max(self.aftermath - 1, 0)
        if is_late and not is_new:
            self.longest = max(self.longest, self.lengths[label] * min(1, 2 * (1 - share)))
        return is_run * others / own * (0.2 if is_late and is_new else 1)

    def follow(self, example, truth, labels, is_late):
        """Keeps the example, and returns those to learn again, each with its label."""
        self.kept[truth].append(example)
        most = 32 if self.is_long(truth) else 128
        due = min(self.observe(truth, is_late), most)
        turns = range(1, 1 + int(due + chance(self.learned, 1)))
        chosen = [self.choose([x for x in labels if x != truth], turn) for turn in turns]
        self.learned += 1
        return chosen

    def choose(self, labels, turn):
        draw = chance(self.learned, 3 * turn) * sum(self.usual[label] for label in labels)
        for label in labels:
            draw -= self.usual[label]
            if draw < 0:
                break
        kept = self.kept[label]
        return kept[int(chance(self.learned, 3 * turn + 1) * len(kept))], label
