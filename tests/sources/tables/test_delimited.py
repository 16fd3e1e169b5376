import pytest

from streetloc.errors import InputError


@pytest.mark.parametrize(
    "text",
    [
        "path,lat,lon,heading\na.jpg,51.5,-0.125,270\n",
        "\ufeffFile Name;Latitude (°);Longitude (°);Bearing\r\na.jpg;51,5;-0,125;-90\r\n;;;\r\n",
        "sep=;\nLNG;Image;Azimuth;LAT\n-0,125;a.jpg;W;51,5",
        (
            "Photos, with lat and lon\n\nName:,Survey\n\n"
            'lon\tlat\tfile\theading_deg\n\n-0.125\t51.5\t"a.jpg"\t270\n'
        ),
        '"path", "lat", "lon", "heading"\r".\\a.jpg", "51,5", "-0,125", 270.0\r',
        "path|lat|lon|yaw\na.jpg|51°30'0\"N|0°7'30\"W|270°\n",
        "X,Y,photo,direction\n-0.125,51.5,a.jpg,270\n",
        "WKT,photo,direction\nPOINT (-0.125 51.5),a.jpg,270\n",
        (
            "SourceFile,FileName,GPSImgDirection,GPSLatitude,GPSLongitude\n"
            './a.jpg,x,270,"51 deg 30\' 0.00"" N","0 deg 7\' 30.00"" W"\n'
        ),
        "SourceFile,GPS:GPSLatitude,GPS:GPSLongitude,GPS:GPSLongitudeRef,GPS:GPSImgDirection\na.jpg,51.5,0.125,West,270\n",
        "SourceFile,GPSImgDirection,GPSPosition\na.jpg,270,51.5 -0.125\n",
    ],
)
def test_tables_as_people_save_them(table, text):
    (record,) = table(text)
    assert (record.picture.path.name, record.lat, record.lon, record.heading_deg) == (
        "a.jpg",
        51.5,
        -0.125,
        270,
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("path,lat,lon\n", "no rows"),
        ("path,breite,länge\na.jpg,1,2\n", "needs 'lat' and 'lon'.*'breite'"),
        ("a.jpg,51.5,-0.1\n", "no column names the images"),
        ("path,lat,lon,Lat\na.jpg,1,2,3\n", "two columns"),
        ('path,lat,lon\na.jpg,1,2\n"b.jpg,1,2\nc.jpg,1,2\n', "row 3.*quotation"),
        ("path,lat,lon\n東京、駅.jpg,1,2\n".encode("shift-jis"), "save it as UTF-8"),
    ],
)
def test_unusable_tables_name_the_cause(table, text, cause):
    with pytest.raises(InputError, match=cause):
        table(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "credit", ["é", "Société", "Crème brûlée à Nîmes", "Jørn Åse ©", "Müller ß €", "ñ ÃO"]
)
def test_every_encoding_that_excel_saves_gives_the_same_rows(table, photo, encoding, credit):
    photo("café.jpg")
    rows = "path,lat,lon,credit\r\n" + "a.jpg,1,2,\r\n" * 300 + f"café.jpg,1,2,{credit}\r\n"
    for text in (rows, f"path,lat,lon,credit\r\ncafé.jpg,1,2,{credit}"):
        assert table(text.encode(encoding))[-1].credit == credit


@pytest.mark.parametrize("credit", ["東京", "Иван", "😀😀😀 ¯\\_(ツ)_/¯", "Ã©", "a\x1b[2Jb", "§¶†‡ ±±± ¿¡"])
def test_unusual_utf_8_is_not_taken_for_another_encoding(table, credit):
    assert table(f"path,lat,lon,credit\na.jpg,1,2,{credit}\n")[0].credit == credit


def test_unquoted_decimal_commas_are_not_read_as_columns(table):
    assert "row 2: it has more cells" in table("path,lat,lon\na.jpg,51,5,0,1\n")[0].detail
