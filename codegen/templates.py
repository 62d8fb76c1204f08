"""Reads `firmware_templates`: Jinja templates, and plain sources that only need the library's prefix."""

import re
from functools import cache
from importlib.resources import files

import jinja2

_PREFIX = re.compile(r"\b(dga|DGA)(?=_|\.[chv]\b)")


def source(path: str, name: str = "dga") -> str:
    """Return a file's text. Sources are written with the prefixes `dga_` and `DGA_`, which become `name`."""
    return rename(files("dgaforge.firmware_templates").joinpath(path).read_text(encoding="utf-8"), name)


def rename(text: str, name: str) -> str:
    return _PREFIX.sub(lambda match: name if match[0].islower() else name.upper(), text)


def render(path: str, name: str = "dga", /, **context: object) -> str:
    """Render a template. The prefix is changed in the template alone, never in the text of `context`."""
    return _environment(name).get_template(path).render(context)


def c_string(text: str) -> str:
    """Quote any text as an ASCII literal that is also safe inside a C or Verilog comment."""
    plain = re.compile(rb"[A-Za-z0-9 _.,:;+=<>()%-]")
    return '"' + "".join(chr(b) if plain.match(bytes([b])) else f"\\{b:03o}" for b in text.encode()) + '"'


@cache
def _environment(name: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda path: source(path, name)),
        autoescape=jinja2.select_autoescape(["html.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["c_string"] = c_string
    return environment
