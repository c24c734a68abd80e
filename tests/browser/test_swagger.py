"""Swagger UI, used as a newcomer would."""

import json
from pathlib import Path

CUSTOMERS = Path(__file__).parents[2] / "examples" / "customers.csv"


def open_operation(page, method, path):
    operation = page.locator(f".opblock-{method}", has=page.locator(f'[data-path="{path}"]'))
    operation.locator(".opblock-summary-control").click()
    return operation


def execute(operation):
    """The status that the page shows."""
    with operation.page.expect_response(lambda response: "/v1/" in response.url) as sent:
        operation.get_by_role("button", name="Execute").click()
    status = sent.value.status
    operation.locator(".live-responses-table .response .response-col_status", has_text=str(status)).wait_for()
    return status


def shown_json(operation):
    return json.loads(operation.locator(".live-responses-table .highlight-code pre").inner_text())


def test_the_fit_example_runs_and_its_plot_shows(page, make_client):
    page.goto(str(make_client().base_url))
    fit = open_operation(page, "post", "/v1/models")
    assert execute(fit) == 201
    assert shown_json(fit)["centers"] == [[0, 0.5], [10, 0.5]]

    plot = open_operation(page, "get", "/v1/models/{id}/plots/{kind}")
    assert execute(plot) == 200
    image = plot.locator(".live-responses-table img")
    assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") > 1000
    assert page.faults == []


def test_a_file_is_uploaded_and_fitted(page, client):
    page.goto(str(client.base_url))
    fit = open_operation(page, "post", "/v1/models")
    fit.get_by_label("Request content type").select_option("multipart/form-data")
    fit.locator('tr[data-param-name="k"] input').fill("4")
    fit.locator("input[type=file]").set_input_files(CUSTOMERS)
    assert execute(fit) == 201
    model = shown_json(fit)
    assert (model["k"], model["n_rows"], model["columns"][0]) == (4, 300, "age")
    assert page.faults == []


def test_authorize_sends_the_key(page, make_client):
    key = "a-key-for-this-test-only"
    page.goto(str(make_client(api_key=key).base_url))
    models = open_operation(page, "get", "/v1/models")
    assert execute(models) == 401

    page.locator(".auth-wrapper button.authorize").click()
    page.locator(".modal-ux input").fill(key)
    page.locator(".modal-ux button.authorize").click()
    page.locator(".modal-ux button.btn-done").click()
    assert execute(models) == 200
    assert shown_json(models)["items"] == []
    assert [fault for fault in page.faults if "401" not in fault] == []
