import pytest

# The example in SF-XL's README; its latitude and longitude are cut to five decimals.
SF_XL = "@0544388.51@4172758.25@10@S@037.70098@-122.49646@kPnABhWJ1kA61eMNPLs1vQ@@210@@@@201606@@.jpg"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        (SF_XL, {}),
        ("@0544388.51@4172758.25@10@S@@@@@@@@@@@.jpg", {}),
        ("@0544388.51@4172758.25@@@037.70098@-122.49646@.jpg", {}),
        ("@0544388.51@4172758.25@.jpg", {"crs": "EPSG:32610"}),
    ],
)
def test_band_s_lies_north(photo, read, name, options):
    photo(f"me@home/{name}")
    (record,) = read(**options)
    assert (record.lat, record.lon) == pytest.approx((37.70098, -122.49646), abs=1.1e-5)


def test_band_m_lies_south(photo, read):
    photo("@0500000.00@9999000.00@31@M@.jpg")
    (record,) = read()
    # A degree of latitude at the equator is 110,574 m, and UTM's scale on its central meridian 0.9996.
    assert (record.lat, record.lon) == pytest.approx((-1000 / 0.9996 / 110_574, 3), abs=1e-7)


def test_views_of_one_panorama_keep_their_own_identity(photo, read):
    photo(SF_XL)
    photo(SF_XL.replace("@210@", "@240@"))
    first, second = read()
    assert (first.heading_deg, second.heading_deg, first.captured_at) == (210, 240, "2016-06-01")
    assert first.id != second.id


def test_sf_xl_strips_are_panoramas(photo, read):
    photo(SF_XL, size=(3328, 512))
    (record,) = read()
    assert (record.picture.sphere.height, record.heading_deg) == pytest.approx((512 / 1664, 210))


def test_an_sf_xl_crops_heading_becomes_that_of_its_centre_clockwise(photo, read):
    photo(SF_XL, size=(512, 512))
    # Its left edge faces 150°, and it is 512 of 3,328 pixels wide.
    assert read()[0].heading_deg == pytest.approx(150 + 27.7)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("@0544388.51@4172758.25@.jpg", "--crs"),
        (SF_XL.replace("@10@", "@11@"), "disagree"),
        (SF_XL.replace("210", "x"), "number"),
    ],
)
def test_unusable_names_say_why(photo, read, name, cause):
    photo(name)
    assert cause in read()[0].detail
