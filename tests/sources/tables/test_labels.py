import csv
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streetloc import InputError
from streetloc.sources.tables.labels import read_labels

IDS = ["/data/farm/a1.tif", "/data/farm/a2.tif", "/data/port/café.tif"]
EXPECTED = [{"grass", "trees"}, {"grass"}, {"water"}]


def sets(labels):
    return [{name for name, has in zip(labels.names, row, strict=True) if has} for row in labels.carried]


def test_folders_are_classes():
    assert sets(read_labels(IDS, None)) == [{"farm"}, {"farm"}, {"port"}]


@pytest.mark.parametrize(
    "text",
    [
        "IMAGE\\LABEL\tgrass\ttrees\twater\r\na1\t1\t1\t0\r\na2\t1\t0\t0\r\ncafé\t0\t0\t1\r\n",
        "\ufeffMy labels;;;\n\nfile;grass;trees;water\nA1.TIF;TRUE;x;\n;;;\na2.tif;1;0;0\ncafe\u0301.tif;;;1\n",
        ',Labels,path\n0,"grass, trees",farm\\a1.tif\n1,grass,./farm/a2.tif\n2,water,/data/port/café.tif\n',
        "image,grass,trees,water,Remarks\na1,1.0,1E+00,0,checked\na2,1,0,0,\ncafé,0,0,1,\n",
        "image,label\nelsewhere.tif,sand\na1,grass\na1,trees\na2,grass\ncafé,water\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text, "utf-8", newline="")
    assert sets(read_labels(IDS, tmp_path / "labels.csv")) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,grass\na1,2\n", "row 2: grass must be 0 or 1"),
        ("image,label\na1,grass,trees\n", "row 2: it has more cells"),
        ("image,label\nother,grass\n", "the names of these images"),
        ("a1,grass\na2,water\n", "needs a header"),
        ("image,grass,grass\na1,1,0\n", "same name"),
        ("image,label\ncafé,grass\n", "row 2: several images are named café"),
    ],
)
def test_a_flawed_table_names_the_cause(tmp_path, text, cause):
    (tmp_path / "labels.csv").write_text(text, "utf-8")
    with pytest.raises(InputError, match=cause):
        read_labels([*IDS, "/data/farm/café.tif"], tmp_path / "labels.csv")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.sets(st.sampled_from(["a b", "c", "é"])), min_size=3, max_size=3), st.sampled_from(",;\t"))
def test_any_labels_come_back(tmp_path_factory, expected, separator):
    table, names = tmp_path_factory.getbasetemp() / "any.csv", ["a b", "c", "é"]
    rows = [[image, *(int(name in own) for name in names)] for image, own in zip(IDS, expected, strict=True)]
    with table.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([["image", *names], *rows])
    with suppress(*([InputError] if len(set().union(*expected)) < 2 else [])):
        assert sets(read_labels(IDS, table)) == expected
