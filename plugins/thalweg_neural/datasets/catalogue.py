"""The data sets that have names, each with a line about it."""

SHIPPED = {
    "iris": "Network: 3 species from 4 measurements of 150 flowers",
    "wine": "Network: 3 cultivars from 13 measurements of 178 wines",
}

VISITS = "visits"
"""The sample for forecasts."""

_FAMILIES = {
    "building": "a building's use of electricity and water",
    "cancer": "benign or malignant breast tumour",
    "card": "approval of a credit card",
    "diabetes": "diabetes among Pima women",
    "flare": "counts of solar flares",
    "gene": "splice junctions in DNA",
    "glass": "type of glass",
    "heart": "heart disease",
    "hearta": "narrowed vessels of the heart",
    "heartac": "narrowed vessels, Cleveland patients",
    "heartc": "heart disease, Cleveland patients",
    "horse": "fate of a horse with colic",
    "mushroom": "edible or poisonous mushroom",
    "soybean": "disease of a soybean plant",
    "thyroid": "function of the thyroid",
}

# Each family comes in three orders of its rows, and so with three splits.
PROBEN1 = {
    f"{family}{order}": f"Network, Proben1: {subject}"
    for family, subject in _FAMILIES.items()
    for order in (1, 2, 3)
}
