"""Simulated machines whose speed changes during a campaign."""

import math

from gatewright.kinds.measure import schedule

NOISE = 0.05


def _walk(generator, count):
    level = 0
    return [level := level + generator.gauss(0, 0.04) for _ in range(count)]


def _step(generator, count):
    at = generator.randrange(count)
    return [0.4 * (n >= at) for n in range(count)]


def _wave(generator, count):
    period, phase = generator.uniform(8, 40), generator.uniform(0, math.tau)
    return [0.12 * math.sin(phase + math.tau * n / period) for n in range(count)]


# For each run in turn, the logarithm of how much slower the machine is.
DRIFTS = {
    "none": lambda generator, count: [0] * count,
    "ramp": lambda generator, count: [0.5 * n / count for n in range(count)],
    "walk": _walk,
    "step": _step,
    "wave": _wave,
    "spikes": lambda generator, count: [0.5 * (generator.random() < 0.03) for _ in range(count)],
}


def campaign(generator, drift, costs, samples=10):
    """Each slot of the real schedule, with its time."""
    slots = list(schedule.slots(["1" * 40], [""], samples, list(costs)))
    slowness = DRIFTS[drift](generator, len(slots))
    return [
        (slot, costs[slot.variant] * math.exp(slow + generator.gauss(0, NOISE)))
        for slot, slow in zip(slots, slowness, strict=True)
    ]
