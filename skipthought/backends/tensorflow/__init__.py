"""The ops in a TensorFlow graph."""

from importlib.util import find_spec

from skipthought.system.errors import UserError

INSTALL_ADVICE = (
    "Install skipthought under Python 3.9, 3.10 or 3.11 (TensorFlow 2.15 with tensorflow-addons) "
    "or Python 3.7 (TensorFlow 1.15), on x86-64 Linux or on macOS. On Windows, do so inside WSL"
)


def require_tensorflow(purpose: str, alternative: str = "") -> None:
    """Fails at once, where importing TensorFlow takes seconds."""
    if not (find_spec("tensorflow") and find_spec("tensorflow_estimator")):
        raise UserError(f"{purpose} needs TensorFlow's Estimator. {INSTALL_ADVICE}.{alternative}")
