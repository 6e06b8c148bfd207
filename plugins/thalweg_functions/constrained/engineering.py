"""The engineering designs on which new algorithms are customarily tried."""

import math

from thalweg import Integer, Vector
from thalweg_functions.constrained.design import Design

PLATE_STEP = 0.0625
"""The vessel's steel is rolled in sixteenths of an inch."""


def _beam_cost(x: Vector) -> float:
    weld, length, height, width = x.tolist()
    return float(1.10471 * weld**2 * length + 0.04811 * height * width * (14 + length))


def _beam_constraints(x: Vector) -> list[float]:
    """Limits on shear, bending, shape, cost, weld size, deflection and buckling; inches, pounds."""
    weld, length, height, width = x.tolist()
    load, span, young, rigidity = 6000, 14, 30e6, 12e6
    radius = math.hypot(length, weld + height) / 2
    inertia = 2 * math.sqrt(2) * weld * length * (length**2 / 12 + (weld + height) ** 2 / 4)
    direct = load / (math.sqrt(2) * weld * length)
    torsion = load * (span + length / 2) * radius / inertia
    shear = math.sqrt(direct**2 + direct * torsion * length / radius + torsion**2)
    bending = 6 * load * span / (width * height**2)
    deflection = 4 * load * span**3 / (young * height**3 * width)
    buckling = 4.013 * young * height * width**3 / (6 * span**2)
    buckling *= 1 - height / (2 * span) * math.sqrt(young / (4 * rigidity))
    return [
        shear - 13_600,
        bending - 30_000,
        weld - width,
        0.10471 * weld**2 + 0.04811 * height * width * (14 + length) - 5,
        0.125 - weld,
        deflection - 0.25,
        load - buckling,
    ]


def _spring_weight(x: Vector) -> float:
    wire, coil, turns = x.tolist()
    return float((turns + 2) * coil * wire**2)


def _spring_constraints(x: Vector) -> list[float]:
    """Limits on deflection, shear stress, surge frequency and outer diameter."""
    wire, coil, turns = x.tolist()
    divisor = 12566 * wire**3 * (coil - wire)
    shear = (4 * coil**2 - wire * coil) / divisor if divisor else math.inf
    return [
        1 - coil**3 * turns / (71785 * wire**4),
        shear + 1 / (5108 * wire**2) - 1,
        1 - 140.45 * wire / (coil**2 * turns),
        (wire + coil) / 1.5 - 1,
    ]


def _vessel_cost(x: Vector) -> float:
    shell, head, radius, length = x.tolist()
    material = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    return float(material + 3.1661 * shell**2 * length + 19.84 * shell**2 * radius)


def _vessel_constraints(x: Vector) -> list[float]:
    """Limits on the thickness of the shell and the heads, the volume and the length; inches."""
    shell, head, radius, length = x.tolist()
    volume = math.pi * radius**2 * (length + 4 / 3 * radius)
    return [0.0193 * radius - shell, 0.00954 * radius - head, 1_296_000 - volume, length - 240]


def _plated_vessel_cost(x: Vector) -> float:
    return _vessel_cost(x * [PLATE_STEP, PLATE_STEP, 1, 1])


def _plated_vessel_constraints(x: Vector) -> list[float]:
    return _vessel_constraints(x * [PLATE_STEP, PLATE_STEP, 1, 1])


def _reducer_weight(x: Vector) -> float:
    face, module, teeth, span1, span2, shaft1, shaft2 = x.tolist()
    gears = 0.7854 * face * module**2 * (3.3333 * teeth**2 + 14.9334 * teeth - 43.0934)
    hubs = 7.4777 * (shaft1**3 + shaft2**3) - 1.508 * face * (shaft1**2 + shaft2**2)
    return float(gears + hubs + 0.7854 * (span1 * shaft1**2 + span2 * shaft2**2))


def _reducer_constraints(x: Vector) -> list[float]:
    """Limits on the teeth's stresses, the shafts' deflections and stresses, and the proportions."""
    face, module, teeth, span1, span2, shaft1, shaft2 = x.tolist()
    pitch = module * teeth
    ratios = [
        27 / (face * module * pitch),
        397.5 / (face * pitch**2),
        1.93 * span1**3 / (pitch * shaft1**4),
        1.93 * span2**3 / (pitch * shaft2**4),
        math.sqrt((745 * span1 / pitch) ** 2 + 16.9e6) / (110 * shaft1**3),
        math.sqrt((745 * span2 / pitch) ** 2 + 157.5e6) / (85 * shaft2**3),
        pitch / 40,
        5 * module / face,
        face / (12 * module),
        (1.5 * shaft1 + 1.9) / span1,
        (1.1 * shaft2 + 1.9) / span2,
    ]
    return [ratio - 1 for ratio in ratios]


def _truss_volume(x: Vector) -> float:
    outer, middle = x.tolist()
    return float(100 * (2 * math.sqrt(2) * outer + middle))


def _truss_constraints(x: Vector) -> list[float]:
    """The stress in each bar under a load of 2, against a limit of 2."""
    outer, middle = x.tolist()
    stiffness = math.sqrt(2) * outer**2 + 2 * outer * middle
    if not stiffness:
        return [math.inf] * 3
    shares = [math.sqrt(2) * outer + middle, middle, math.sqrt(2) * outer]
    return [2 * share / stiffness - 2 for share in shares]


def _gear_error(x: Vector) -> float:
    a, b, c, d = x.tolist()
    return float((1 / 6.931 - b * c / (a * d)) ** 2)


PROBLEMS = {
    "welded-beam": Design(
        "The cheapest welded beam that bears its load: 4 variables, 7 inequalities",
        _beam_cost,
        _beam_constraints,
        [(0.1, 2), (0.1, 10), (0.1, 10), (0.1, 2)],
        1.7248523086,
    ),
    "tension-spring": Design(
        "The lightest coil spring that meets its limits: 3 variables, 4 inequalities",
        _spring_weight,
        _spring_constraints,
        [(0.05, 2), (0.25, 1.3), (2, 15)],
        0.0126652328,
    ),
    "pressure-vessel": Design(
        "The cheapest tank, of plate in sixteenths of an inch: 4 variables, 4 inequalities",
        _plated_vessel_cost,
        _plated_vessel_constraints,
        [Integer(1, 99), Integer(1, 99), (10, 200), (10, 200)],
        6059.7143350484,
    ),
    "pressure-vessel-continuous": Design(
        "The same tank, of plate of any thickness",
        _vessel_cost,
        _vessel_constraints,
        [(0, 99), (0, 99), (10, 200), (10, 200)],
        5885.3327736165,
    ),
    "speed-reducer": Design(
        "Golinski's lightest gearbox: 7 variables, 11 inequalities",
        _reducer_weight,
        _reducer_constraints,
        [(2.6, 3.6), (0.7, 0.8), Integer(17, 28), (7.3, 8.3), (7.3, 8.3), (2.9, 3.9), (5, 5.5)],
        2994.4710661468,
    ),
    "three-bar-truss": Design(
        "The lightest truss of three bars: 2 variables, 3 inequalities",
        _truss_volume,
        _truss_constraints,
        [(0, 1)] * 2,
        263.8958433765,
    ),
    "gear-train": Design(
        "The four gears whose ratio is nearest to 1/6.931: 4 whole numbers",
        _gear_error,
        None,
        [Integer(12, 60)] * 4,
        2.7008571488865134e-12,
    ),
}

GROUPS = {
    name: "with integers" if Integer in map(type, design.bounds) else "continuous"
    for name, design in PROBLEMS.items()
}
