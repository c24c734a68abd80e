"""`python -m partita.api.openapi` prints the OpenAPI document."""

import json

from partita.api.app import bare_app


def render() -> str:
    return json.dumps(bare_app().openapi(), indent=1) + "\n"


if __name__ == "__main__":
    print(render(), end="")
