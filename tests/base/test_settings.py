"""Settings: validation, conversion, generated documentation and the scikit-learn protocol."""

import inspect
import pydoc
from dataclasses import dataclass, field

import pytest
from numpydoc.docscrape import NumpyDocString
from sklearn.base import clone

import camostats as cs
import cofraud

GRAPH = cs.synthetic(300)


@dataclass(frozen=True)
class StumpSettings(cofraud.Settings):
    """Settings of several types.

    Parameters
    ----------
    trees : int, default 99
        The number of stumps.

        A second paragraph.
    """

    seed: int = 3
    trees: int = 2
    widths: tuple[int, ...] = (64, 32)
    is_balanced: bool = False
    limit: float | None = None
    options: dict = field(default_factory=dict)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"widht": 3}, "unknown setting 'widht'"),
        ({"width": "wide"}, "a value like 32"),
        ({"epochs": 0}, "epochs must be from 1"),
        ({"loss": "hinge"}, "choose from: plain"),
        ({"heads": 5}, "multiple of heads"),
        ({"threshold": "0.3x"}, "unknown threshold"),
    ],
)
def test_constructor_invalid_setting_raises(settings, message):
    with pytest.raises(cs.CamostatsError, match=message):
        cofraud.COFRAUD(**settings)


def test_from_dict_strings_are_converted_to_the_field_type():
    values = {"trees": "7", "widths": "8,4", "is_balanced": "True", "drop_features": "a,b"}
    expected = StumpSettings(trees=7, widths=(8, 4), is_balanced=True, drop_features=("a", "b"))
    assert StumpSettings.from_dict(values) == expected


def test_from_dict_values_of_the_field_type_are_unchanged():
    values = {"widths": (8, 4), "limit": 0.5, "options": {"key": 1}}
    settings = StumpSettings.from_dict(values)
    assert settings == StumpSettings(**values) and settings.options is values["options"]


@pytest.mark.parametrize("method", cofraud.METHODS)
def test_signature_and_help_list_every_setting_with_default_and_description(method):
    detector = cofraud.create(method)
    parameters = inspect.signature(type(detector)).parameters
    assert {name: p.default for name, p in parameters.items()} == detector.get_params()
    entries = NumpyDocString(detector.__doc__)["Parameters"]
    assert [entry.name for entry in entries] == list(parameters)
    for entry in entries:
        assert entry.desc, entry.name
        assert entry.type.endswith(f", default {parameters[entry.name].default!r}")


def test_help_user_defined_detector_lists_inherited_and_added_settings(define_detector):
    detector_class = type(define_detector(Settings=StumpSettings))
    assert inspect.signature(detector_class).parameters["widths"].default == (64, 32)
    text = detector_class.__doc__
    assert "seed : int, default 3\n    The seed of training" in text
    assert "trees : int, default 2\n    The number of stumps.\n\n    A second paragraph." in text
    assert "is_balanced : bool, default False" in pydoc.render_doc(detector_class)


def test_subclass_undeclared_argument_or_invalid_settings_class_raises(define_detector):
    with pytest.raises(cs.CamostatsError, match="lose the argument k"):
        define_detector(__init__=lambda self, k=15, **settings: None)
    with pytest.raises(cs.CamostatsError, match="Settings must be a frozen dataclass"):
        define_detector(Settings=dict)


@pytest.mark.parametrize("method", cofraud.METHODS)
def test_clone_returns_an_untrained_detector_with_equal_settings(method):
    detector = cofraud.create(method, seed=1000, threshold="argmax", drop_features=["a"])
    copied = clone(detector)
    assert type(copied) is type(detector) and copied.settings == detector.settings
    assert copied.set_params(seed=2).get_params() == detector.get_params() | {"seed": 2}


def test_set_params_changed_value_discards_the_fitted_state():
    detector = cofraud.COFRAUD(epochs=6).fit(GRAPH)
    assert repr(clone(detector)) == "<cofraud: not trained>"
    with pytest.raises(cs.CamostatsError, match="epochs must be from 1"):
        detector.set_params(epochs=0)
    assert detector.set_params(epochs=6).training["epochs"] == 6
    with pytest.raises(cs.CamostatsError, match="not trained"):
        detector.set_params(epochs=1).predict(GRAPH)
    assert detector.fit(GRAPH).training["epochs"] == 1


@pytest.mark.parametrize(
    ("method", "name", "value"),
    [
        ("cofraud", "epochs", 1),
        ("camoboost", "trees", 1),
        ("xgb", "threshold", "budget=5"),
        ("xgb", "threshold", 0.5),
    ],
)
def test_setattr_setting_name_raises(method, name, value):
    with pytest.raises(cs.CamostatsError, match=rf"set_params\({name}="):
        setattr(cofraud.create(method), name, value)


def test_setattr_user_defined_setting_raises(define_detector):
    with pytest.raises(cs.CamostatsError, match=r"set_params\(seed=1"):
        define_detector(Settings=StumpSettings).seed = 1


def test_setattr_fitted_threshold_or_subclass_attribute_is_allowed(define_detector):
    def initialize(self, **settings):
        cofraud.Detector.__init__(self, **settings)
        self.seed = self.settings.seed + 1

    def fit_stumps(self, graph, split):
        self.trees = ["stump"] * self.settings.trees

    detector = define_detector(Settings=StumpSettings, __init__=initialize, _fit=fit_stumps)
    detector.fit(GRAPH).threshold = 0.0
    assert (detector.seed, detector.trees) == (4, ["stump", "stump"])
    assert detector.predict(GRAPH).all()
