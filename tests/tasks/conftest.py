import csv

import pytest


@pytest.fixture(scope="session")
def placed(town, locator):
    """A photo that the town's index locates on South Street, and where it was taken."""
    with town.queries.open() as file:
        for row in csv.DictReader(file):
            photo = town.queries.parent / row["path"]
            if float(row["lon"]) > -34.9999 and locator.locate(photo).status == "located":
                return photo, (float(row["lat"]), float(row["lon"]))
    pytest.fail("no photo is located")
