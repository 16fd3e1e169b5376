import datetime as dt

import openpyxl
import pytest

from streetloc.errors import InputError


def test_the_sheet_that_lists_images_is_read_with_its_dates(photo, read, tmp_path):
    photo("a.jpg")
    book = openpyxl.Workbook()
    book.active.append(["Notes", "name"])
    sheet = book.create_sheet()
    for row in (
        ["Survey"],
        ["File", "Latitude", "Longitude", "id", "date", "time"],
        ["a.jpg", 51.5, -0.125, 7, dt.date(2024, 3, 4), dt.time(10, 30)],
        [],
        ["b.jpg", "north", -0.125],
    ):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    record, problem = read("t.xlsx")
    assert (record.lat, record.lon, record.id, record.captured_at) == (
        51.5,
        -0.125,
        "7",
        "2024-03-04T10:30:00",
    )
    assert "t.xlsx row 5" in problem.detail


def test_a_damaged_workbook_gives_one_line(table):
    with pytest.raises(InputError, match="cannot be read"):
        table("path,lat,lon\n", "t.xlsx")
