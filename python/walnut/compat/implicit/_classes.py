"""implicit's own warning and error where it is installed, so that code which filters or catches them keeps working."""

from typing import TYPE_CHECKING


class ParameterWarning(Warning):
    """A matrix had to be converted to CSR."""


class ModelFitError(Exception):
    """A fit gave factors that are not finite."""


if not TYPE_CHECKING:
    try:
        import implicit.recommender_base
        import implicit.utils
    except ImportError:
        pass
    else:
        ModelFitError = implicit.recommender_base.ModelFitError
        ParameterWarning = implicit.utils.ParameterWarning
