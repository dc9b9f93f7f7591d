"""A MkDocs hook: `@@@ package` becomes an entry for each of that package's public names."""

import importlib
import inspect
import re


def entries(package):
    module = importlib.import_module(package)
    for name in module.__all__:
        item = getattr(module, name)
        if inspect.ismodule(item) and hasattr(item, "__all__"):
            yield from entries(item.__name__)
        elif inspect.ismodule(item):
            yield f"::: {item.__name__}"
        else:
            yield f"::: {item.__module__}.{item.__name__}\n    options: {{inherited_members: true}}"


def on_page_markdown(markdown, **_):
    return re.sub(r"(?m)^@@@ (\S+)$", lambda found: "\n\n".join(entries(found[1])), markdown)
