"""The ops in a TensorFlow graph."""

from importlib.util import find_spec

from skipthought.base.errors import UserError

INSTALL_ADVICE = (
    "It comes with skipthought under Python 3.7 and 3.9 to 3.14, except on an Intel Mac from "
    "Python 3.12. Install skipthought again, in a new environment with one of those"
)


def require_tensorflow(purpose: str, alternative: str = "") -> None:
    """Fails at once, where importing TensorFlow takes seconds."""
    if not find_spec("tensorflow"):
        raise UserError(f"{purpose} needs TensorFlow. {INSTALL_ADVICE}.{alternative}")
