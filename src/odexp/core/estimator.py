"""Estimators that follow scikit-learn's conventions, without the second that importing scikit-learn takes."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, Self, TypeVar

from annotated_types import Ge, Gt, Le

from odexp.core.bounds import annotated_parameters, unmet_requirement
from odexp.core.errors import SettingError

Count = Annotated[int, Ge(1)]
"""The annotation for a whole number from 1 up, as in ``n_trees: Count = 8``."""
Seed = Annotated[int, Ge(0), Le(2**32 - 1)]
"""The annotation for a random seed, a whole number from 0 to 2**32 - 1, as in ``random_state: Seed = 0``."""
Positive = Annotated[float, Gt(0)]
"""The annotation for a finite number above 0, as in ``blur: Positive = 4.0``."""
Fraction = Annotated[float, Gt(0), Le(1)]
"""The annotation for a number above 0 and at most 1, as in ``share: Fraction = 0.5``."""

Upgrades = Mapping[str, Callable[[dict[str, Any]], object]]
"""Named functions, each of which changes in place the dict of attributes that an older model file holds."""


class Estimator:
    """The base of every object that has parameters: detectors, classifiers, dictionaries and protocols.

    A subclass is usually a ``@dataclass(kw_only=True, eq=False)``, whose constructor only stores the parameters.
    Their annotations are their bounds, which are checked whenever `fit` is called. What `fit` learns is kept in
    attributes whose names end in an underscore.

    Attributes
    ----------
    upgrades : dict of str to callable
        What brings a model file up to date after a parameter or fitted attribute is added, renamed or removed. A file
        records the names of the upgrades that its class had, and loading it runs the others, in order.
    fitted_attributes : tuple of str
        The attributes without which the file of a fitted model is refused. This applies to odexp's own classes.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> @dataclass(kw_only=True, eq=False)
    ... class Mean(Estimator):
    ...     weight: Fraction = 1.0
    ...     upgrades = {"add weight": lambda state: state.setdefault("weight", 1.0)}
    ...     def fit(self, values):
    ...         self.mean_ = self.weight * sum(values) / len(values)
    ...         return self
    >>> Mean().set_params(weight=0.5).fit([2, 6]).mean_
    2.0
    >>> Mean(weight=3).fit([2, 6])
    Traceback (most recent call last):
    odexp.core.errors.SettingError: Mean: weight=3 must be at most 1
    """

    upgrades: ClassVar[Upgrades] = {}
    fitted_attributes: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, **options: Any) -> None:
        # Wrapping `fit` makes the bounds hold for users' classes too, with no call that they could forget.
        super().__init_subclass__(**options)
        fit = getattr(cls, "fit", None)
        if inspect.isfunction(fit) and not hasattr(fit, "checks_parameters"):
            cls.fit = _checking_parameters(fit)  # type: ignore[attr-defined]

    @property
    def requires_fit(self) -> bool:
        """Whether `fit` must be called before the estimator is used."""
        return hasattr(self, "fit")

    def check(self) -> None:
        """Raise a SettingError if the parameters contradict one another. A subclass keeps this check quick."""

    def check_parameters(self) -> None:
        """Raise a SettingError if a parameter, here or in a nested estimator, is out of bounds or fails `check`."""
        for name, parameter in self._parameters().items():
            value = getattr(self, name, parameter.default)
            if isinstance(value, Estimator) and not value.__sklearn_is_fitted__():
                value.check_parameters()
            if value is not parameter.default and (requirement := unmet_requirement(value, parameter.annotation)):
                raise SettingError(f"{type(self).__name__}: {name}={value!r} must {requirement}")
        self.check()

    def check_ready(self) -> None:
        """Raise scikit-learn's NotFittedError if `fit` is still to be called.

        An estimator that needs no fit has its parameters checked here instead.
        """
        if self.__sklearn_is_fitted__():
            return
        if self.requires_fit:
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call `fit` before you use it.")
        self.check_parameters()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name. With `deep`, those of nested estimators follow, as in ``locator__sigma``."""
        params = {name: getattr(self, name) for name in self._parameters()}
        for name, value in list(params.items()):
            if deep and isinstance(value, Estimator):
                params |= {f"{name}__{key}": item for key, item in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change parameters, which are named as in `get_params`, and return this estimator."""
        own = self.get_params(deep=False)
        for key, value in sorted(params.items()):
            name, _, rest = key.partition("__")
            if name not in own:
                raise SettingError(f"{type(self).__name__} has no parameter {name!r}. It has: {', '.join(own)}")
            if rest:
                getattr(self, name).set_params(**{rest: value})
            else:
                setattr(self, name, value)
        return self

    def _run_fit(self, fit: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call a subclass's `fit`. A base class extends this with what every fit of its kind must do."""
        return fit(self, *args, **kwargs)

    def _parameters(self) -> dict[str, inspect.Parameter]:
        cls: type = type(self)
        return annotated_parameters(cls)

    def __sklearn_is_fitted__(self) -> bool:
        return any(name.endswith("_") and not name.startswith("__") for name in vars(self))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False), requires_fit=self.requires_fit)


def _checking_parameters(fit: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(fit)
    def checked_fit(self: Estimator, *args: Any, **kwargs: Any) -> Any:
        self.check_parameters()
        for name in vars(self).keys() - lasting_attributes(self).keys():  # These were made from an earlier fit.
            del vars(self)[name]
        result = self._run_fit(fit, *args, **kwargs)
        mark_fitted(self)
        return result

    checked_fit.checks_parameters = True  # type: ignore[attr-defined]
    return checked_fit


def lasting_attributes(value: object) -> dict[str, Any]:
    """Return an object's attributes, less the values of its cached properties, which it can make again."""
    cls = type(value)
    return {
        name: item
        for name, item in vars(value).items()
        if not isinstance(getattr(cls, name, None), functools.cached_property)
    }


def mark_fitted(estimator: Estimator) -> None:
    """Make an estimator count as fitted even if its `fit` has set no attribute that ends in an underscore."""
    if estimator.requires_fit and not estimator.__sklearn_is_fitted__():
        vars(estimator)["fitted_"] = True


AnyEstimator = TypeVar("AnyEstimator", bound=Estimator)


def clone(estimator: AnyEstimator) -> AnyEstimator:
    """Return an unfitted copy of an estimator, with the same parameters."""
    params = estimator.get_params(deep=False)
    for name, value in params.items():
        if isinstance(value, Estimator):
            params[name] = clone(value)
    return type(estimator)(**params)
