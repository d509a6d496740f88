"""Every public name has a numpydoc docstring, and every example in a docstring runs."""

import doctest
import inspect
import pkgutil

import pytest
from numpydoc.docscrape import NumpyDocString

import camostats
import cofraud

# Besides the names that the two packages export: those that the manual imports or returns.
OTHER_PUBLIC_NAMES = [
    "camostats.explanations:Explanation",
    "camostats.io:TextTable",
    "camostats.io.streaming:stream_to_store",
    "camostats.report:Section",
    "camostats.report:Table",
    *(f"camostats.rings:{name}" for name in ("Ring", "compute_ring_scores", "save_rings")),
    "camostats.stats:Profile",
    *(
        f"camostats.plots:{name}"
        for name in camostats.plots.__all__
        if name.startswith(("plot_", "save_figure", "subplots")) or name.endswith("_figure")
    ),
    "cofraud.boost.trees:TreeDetector",
    "cofraud.casestudy.study:CaseStudy",
    "cofraud.evaluation.paper:Reproduction",
    "cofraud.evaluation.results:Evaluation",
    "cofraud.evaluation.robustness_results:Robustness",
    "cofraud.neural.network:Network",
    "cofraud.neural.propagation:propagate",
    "cofraud.neural.settings:NeuralSettings",
    "cofraud.neural.trainer:NeuralDetector",
    "cofraud.reasons:Evidence",
]
PUBLIC_OBJECTS = [
    value
    for value in (
        *(getattr(package, name) for package in (camostats, cofraud) for name in package.__all__),
        *map(pkgutil.resolve_name, OTHER_PUBLIC_NAMES),
    )
    if callable(value)
]
MODULE_NAMES = [
    name
    for package in (camostats, cofraud)
    for name in (
        package.__name__,
        *(
            module.name
            for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        ),
    )
]


def get_qualified_name(value):
    return f"{value.__module__}.{value.__qualname__}"


def find_omissions(function):
    """Return the parameters that the docstring lacks, and "Returns" if it lacks that section."""
    docstring, signature = NumpyDocString(inspect.getdoc(function)), inspect.signature(function)
    documented = {
        name.strip(" *") for entry in docstring["Parameters"] for name in entry.name.split(",")
    }
    omissions = [name for name in signature.parameters if name not in {"self", "cls", *documented}]
    has_result = inspect.isroutine(function) and signature.return_annotation not in (None, "None")
    if has_result and not (docstring["Returns"] or docstring["Yields"]):
        omissions.append("Returns")
    return omissions


@pytest.mark.parametrize("value", PUBLIC_OBJECTS, ids=get_qualified_name)
def test_public_name_documents_its_parameters_result_and_an_example(value):
    assert any(">>>" in line for line in NumpyDocString(value.__doc__)["Examples"])
    is_exception = isinstance(value, type) and issubclass(value, Exception)
    assert is_exception or not find_omissions(value)
    for name in vars(value) if isinstance(value, type) else ():
        member = inspect.getattr_static(value, name)
        if not name.startswith("_") and (inspect.isroutine(member) or isinstance(member, property)):
            member = getattr(value, name)
            assert inspect.getdoc(member), name
            if inspect.isfunction(member) or inspect.ismethod(member):
                assert not find_omissions(member), name


@pytest.mark.parametrize("module_name", MODULE_NAMES)
def test_docstring_examples_run(module_name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = pkgutil.resolve_name(module_name)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert not doctest.testmod(module, globs={"__name__": "example"}, optionflags=flags).failed
