"""scikit-learn's estimator protocol, so that a model works in its pipelines and searches."""

import copy
import importlib
import inspect
import sys
from typing import Any, Self

import numpy as np

from ..model import Model

_STARRED = inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD


class Estimator(Model):
    """Its settings are its constructor's arguments, which it keeps under the same names."""

    _estimator_type: str  # "regressor" or "classifier"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings."""
        arguments = inspect.signature(type(self)).parameters.values()
        return {argument.name: getattr(self, argument.name) for argument in arguments if argument.kind not in _STARRED}

    def set_params(self, **settings: object) -> Self:
        """Change some settings for the next fit, and return the model."""
        known = self.get_params()
        if unknown := settings.keys() - known.keys():
            raise ValueError(f"{type(self).__name__} has no setting {min(unknown)!r}; it has {', '.join(known)}")
        type(self)(**known | settings)  # the constructor refuses a bad setting
        vars(self).update(settings)
        return self

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the columns, if it was fitted on a DataFrame."""
        if self.feature_names is None:
            raise AttributeError(f"this {type(self).__name__} was not fitted on a DataFrame")
        return np.array(self.feature_names, object)

    def _not_fitted(self) -> AttributeError:
        """scikit-learn's NotFittedError, which is an AttributeError. If nobody has imported it, nobody catches it."""
        kind = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", AttributeError)
        return kind(f"this {type(self).__name__} is not fitted yet; call fit(X, y) first")

    def set_fit_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether scikit-learn's metadata routing passes weights to `fit`, or under what name they come."""
        return self._request("fit", sample_weight)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """The same for `score`."""
        return self._request("score", sample_weight)

    def _request(self, method: str, alias: bool | str | None) -> Self:
        request = self.get_metadata_routing()
        getattr(request, method).add_request(param="sample_weight", alias=alias)
        self._metadata_request = request  # scikit-learn's `clone` copies the attribute of this name
        return self

    def get_metadata_routing(self) -> Any:
        """What has been requested. Until then, scikit-learn refuses to route weights, and names the method to call."""
        if hasattr(self, "_metadata_request"):
            return copy.deepcopy(self._metadata_request)
        request = importlib.import_module("sklearn.utils.metadata_routing").MetadataRequest(owner=type(self).__name__)
        for method in request.fit, request.score:
            method.add_request(param="sample_weight", alias=None)
        return request

    def __sklearn_tags__(self) -> object:
        utils = importlib.import_module("sklearn.utils")
        tags = utils.Tags(self._estimator_type, utils.TargetTags(required=True))
        tags.input_tags.sparse = True
        if self._estimator_type == "classifier":
            tags.classifier_tags = utils.ClassifierTags()
        else:
            tags.regressor_tags, tags.target_tags.multi_output = utils.RegressorTags(), True
        return tags
