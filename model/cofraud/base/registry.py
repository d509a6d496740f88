"""The names of the built-in methods, and the registry of defined detector classes."""

from inspect import isabstract

from camostats.errors import CamostatsError

# Method name -> "package:class", where the package exports the class.
METHODS = {
    "cofraud": "cofraud.model:COFRAUD",
    "camoboost": "cofraud.boost:CamoBoost",
    "cofraud-no-intra": "cofraud.model:NoIntra",
    "cofraud-no-inter": "cofraud.model:NoInter",
    "cofraud-no-fusion": "cofraud.model:NoFusion",
    "gcn": "cofraud.baselines:GCN",
    "gat": "cofraud.baselines:GAT",
    "graphsage": "cofraud.baselines:GraphSAGE",
    "graphconsis": "cofraud.baselines:GraphConsis",
    "care-gnn": "cofraud.baselines:CareGNN",
    "pc-gnn": "cofraud.baselines:PCGNN",
    "fraudre": "cofraud.baselines:FRAUDRE",
    "bwgnn": "cofraud.baselines:BWGNN",
    "bwgnn-homo": "cofraud.baselines:BWGNNHomo",
    "mlp": "cofraud.baselines:MLP",
    "xgb": "cofraud.baselines:XGB",
    "xgb-graph": "cofraud.baselines:XGBGraph",
    "rf-graph": "cofraud.baselines:RFGraph",
    "suspects": "cofraud.baselines:Suspects",
    "isolation-forest": "cofraud.baselines:IsolationForest",
}

_registered_classes: dict[str, type] = {}


def get_qualified_name(detector_class: type) -> str:
    """Return "module:class"."""
    return f"{detector_class.__module__}:{detector_class.__qualname__}"


def register_class(method: str, detector_class: type) -> None:
    """Register `detector_class` as `method`. A built-in name is reserved for its class."""
    package_name = ".".join(detector_class.__module__.split(".")[:2])
    if method in METHODS and METHODS[method] != f"{package_name}:{detector_class.__qualname__}":
        raise CamostatsError(
            f"{method} is a built-in method; give {detector_class.__name__} another name, "
            f'such as method = "my-{method}"'
        )
    _registered_classes[method] = detector_class


def get_registered_class(method: str) -> type | None:
    """Return the class that was last defined as `method`, if any."""
    return _registered_classes.get(method)


def list_methods() -> list[str]:
    """Return the names of the built-in methods, followed by those of user-defined ones."""
    registered = (name for name, cls in _registered_classes.items() if not isabstract(cls))
    return list(dict.fromkeys([*METHODS, *registered]))
