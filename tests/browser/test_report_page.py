"""The report in a browser, from the server and as a file that was passed on."""

import pytest

from tests.api.calls import blobs, fit

NAME, NOTE = "<script>alert(1)</script>", '"><img src=x onerror=alert(2)> {{ 7 * 7 }} =1+1'


@pytest.fixture(scope="module")
def report(client):
    rows = [{NAME: x, "$x^$": y, "소득": z, "note": NOTE, "long" * 40: x} for x, y, z in blobs(90, 3, 3)[0].tolist()]
    return client.get(f"/v1/models/{fit(client, rows, k=3)['id']}/report")


@pytest.mark.parametrize("saved", [False, True], ids=["served", "saved"])
def test_the_report_renders_with_users_text_as_text(page, report, saved, tmp_path):
    file = tmp_path / "report.html"
    file.write_bytes(report.content)
    address, fetched = file.as_uri() if saved else str(report.url), []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(address)

    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 1000)") == [True] * 4
    assert page.locator("section").count() == 3
    for text in (NAME, NOTE, "$x^$", "소득"):
        assert text in page.locator("section").first.inner_text()
    assert (page.locator("script").count(), page.faults, fetched) == (0, [], [address])


def test_the_report_fits_a_phone(page, report):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(str(report.url))
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
