"""Filling a template. Every value is escaped, except the charts from `charts.inline_svg`."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from shared.display.html import sentence
from shared.flags import with_flags
from shared.outputs import write_output
from shared.text import printable


def write_page(path: str | Path, template: str, **values: Any) -> None:
    """Write one of templates/, which extends page.html with the blocks `title` and `content`."""
    environment = Environment(
        loader=PackageLoader("verifier_client.reports"),
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(count="{:,}".format, percent=percent, message=_message)
    page = environment.get_template(template).render(version=version("qverify"), **values)
    write_output(path, page)


def percent(share: float, decimals: int = 1) -> str:
    return f"{share:.{decimals}%}"


def _message(text: str) -> Markup:
    return sentence(with_flags(text))


def _visible(value: Any) -> Any:
    """Spell out control characters, which could reorder or hide the text around them."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
