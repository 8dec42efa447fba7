"""scikit-learn's estimator protocol, so that a model works in its pipelines and searches."""

import importlib
import inspect
from typing import Any, Self

import numpy as np

from ..storage import Saveable


class Estimator(Saveable):
    """Its settings are its constructor's arguments, which it keeps under the same names."""

    _estimator_type: str  # "regressor" or "classifier"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings."""
        arguments = inspect.signature(type(self)).parameters.values()
        return {one.name: getattr(self, one.name) for one in arguments if one.kind not in _STARRED}

    def set_params(self, **settings: object) -> Self:
        """Change some settings for the next fit, and return the model."""
        if unknown := settings.keys() - (known := self.get_params()).keys():
            raise ValueError(f"{type(self).__name__} has no setting {min(unknown)!r}; it has {', '.join(known)}")
        type(self)(**known | settings)  # which refuses a bad one
        vars(self).update(settings)
        return self

    @property
    def n_features_in_(self) -> int:
        """The count of columns that it was fitted on."""
        if (count := self._input_count()) is None:
            raise AttributeError(f"this {type(self).__name__} is not fitted yet; call fit(X, y) first")
        return count

    @property
    def feature_names_in_(self) -> np.ndarray:
        """Their names, if it was fitted on a DataFrame."""
        if self.feature_names is None:
            raise AttributeError(f"this {type(self).__name__} was not fitted on a DataFrame")
        return np.array(self.feature_names, object)

    def __sklearn_is_fitted__(self) -> bool:
        return self._input_count() is not None

    def __sklearn_tags__(self) -> object:
        utils, is_classifier = importlib.import_module("sklearn.utils"), self._estimator_type == "classifier"
        kind = (
            {"classifier_tags": utils.ClassifierTags()} if is_classifier else {"regressor_tags": utils.RegressorTags()}
        )
        return utils.Tags(self._estimator_type, utils.TargetTags(required=True, multi_output=not is_classifier), **kind)


_STARRED = inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD
