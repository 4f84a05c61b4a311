"""A Sphinx extension that keeps the API pages to what fbal itself defines."""

import inspect
from functools import cached_property

from sphinx.application import Sphinx


def is_ours(member: object) -> bool:
    """False for what a library adds to a class: `get_params`, say, or a named tuple's `count`."""
    if isinstance(member, property):
        member = member.fget
    elif isinstance(member, cached_property):
        member = member.func
    return (getattr(inspect.unwrap(member), "__module__", None) or "").startswith("fbal")


def skip_foreign_members(
    app: Sphinx, what: str, name: str, member: object, skip: bool, options: object
) -> bool | None:
    return True if what == "class" and not is_ours(member) else None


def setup(app: Sphinx) -> dict[str, bool]:
    app.setup_extension("sphinx.ext.autodoc")
    app.connect("autodoc-skip-member", skip_foreign_members)
    return {"parallel_read_safe": True}
