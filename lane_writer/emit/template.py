"""Rendering the lane's template as Copier would, without the cost of starting it."""

from jinja2 import DictLoader, StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

from .snapshot import SCHEME, installed


def render_template(name: str) -> dict[str, str]:
    """The template's files for a lane, by their path in it."""
    snapshot = installed()
    tree = snapshot.tree()
    environment = SandboxedEnvironment(
        loader=DictLoader(tree),
        keep_trailing_newline=True,
        undefined=StrictUndefined,
        extensions=["jinja2_ansible_filters.AnsibleCoreFiltersExtension"],
    )
    answers = {"name": name}
    recorded = {"_commit": snapshot.version, "_src_path": SCHEME + snapshot.id, **answers}
    return {
        path.removeprefix("lane/").removesuffix(".jinja"): (
            environment.get_template(path).render(answers, _copier_answers=recorded)
            if path.endswith(".jinja")
            else text
        )
        for path, text in tree.items()
        if path.startswith("lane/")
    }
