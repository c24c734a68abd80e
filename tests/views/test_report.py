"""The report's HTML. How it renders is tested in a browser."""

import re

from tests.api.calls import blobs, fit, new_name
from tests.views.looking import view


def test_the_report_holds_the_warnings_and_the_typical_rows(client):
    rows = [{"id": f"00{at}", "pay": 1234567.25 * (at // 3) + at, "age": at % 3 or None} for at in range(6)]
    model = fit(client, rows, k=2, name=new_name())
    response = view(client, model, "report")
    assert response.headers["content-type"] == "text/html; charset=utf-8"
    assert response.text.count('<p class="warning">') == len(model["warnings"]) > 0
    for text in (f"<h1>{model['name']}</h1>", "<code>missing</code>", "high pay", ">004<", ">1234571.25<", model["id"]):
        assert text in response.text


def test_the_report_refers_to_nothing_outside_itself(client):
    page = view(client, fit(client, blobs(30, 2)[0], k=2), "report").text
    assert {address[:5] for address in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:", "#clus"}


def test_the_report_stays_short_for_many_clusters_and_columns(client):
    page = view(client, fit(client, blobs(400, 100, 300)[0], k=100), "report").text
    assert page.count("<section") == 60
    assert "and 260 more" in page
    assert len(page) < 2_500_000
