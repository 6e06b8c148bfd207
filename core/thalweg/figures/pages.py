"""HTML that needs no network, and in which users' words stay text."""

import base64

import jinja2

from thalweg.figures.tables import INTERVAL
from thalweg.files import printable


def fill(package: str, template: str, **values: object) -> str:
    """Fill in a template from a package's `templates` folder.

    It can extend "page.html", and import the macros for tables and figures from "parts.html".
    """
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (package, __package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.globals["INTERVAL"] = INTERVAL
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return environment.get_template(template).render(values)
