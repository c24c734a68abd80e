"""Prints customers.csv: 300 made-up customers in four groups, with a few blanks."""

import csv
import random
import sys

CHANNELS = ("web", "app", "store")
# Rows, then the mean age, income, visits and basket, then the weight of each channel.
GROUPS = [
    (95, (25, 29_000, 11, 19), (3, 6, 1)),
    (85, (41, 62_000, 5, 96), (4, 1, 5)),
    (50, (46, 128_000, 12, 168), (5, 4, 1)),
    (70, (68, 36_000, 3, 37), (1, 0, 9)),
]
SPREADS = (3, 5_500, 0.9, 7)
DECIMALS = (None, -2, 1, 2)

rng = random.Random(0)
rows = []
for size, means, weights in GROUPS:
    for _ in range(size):
        values = [abs(rng.gauss(mean, spread)) for mean, spread in zip(means, SPREADS, strict=True)]
        cells = [f"{round(value, decimals):g}" for value, decimals in zip(values, DECIMALS, strict=True)]
        rows.append([*cells, rng.choices(CHANNELS, weights)[0]])
rng.shuffle(rows)
for row in rng.sample(rows, 5):
    row[rng.randrange(2)] = ""

writer = csv.writer(sys.stdout, lineterminator="\n")
writer.writerow(["customer_id", "age", "annual_income", "visits_per_month", "basket_value", "channel"])
writer.writerows([f"C{number:04}", *row] for number, row in enumerate(rows, 1))
