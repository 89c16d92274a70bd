"""A fast, repeatable trainer for multi-agent reinforcement learning.

The names here are the public API, and everything else is internal. Each loads on first use, so
that `import marl` is instant and a vehicle never imports torch.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # for editors and type checkers
    from marl.algorithms.off_policy.algorithm import OffPolicyAlgorithm as OffPolicyAlgorithm
    from marl.algorithms.off_policy.settings import OffPolicySettings as OffPolicySettings
    from marl.algorithms.on_policy.algorithm import OnPolicyAlgorithm as OnPolicyAlgorithm
    from marl.algorithms.on_policy.settings import OnPolicySettings as OnPolicySettings
    from marl.algorithms.value_based.algorithm import ValueBasedAlgorithm as ValueBasedAlgorithm
    from marl.algorithms.value_based.settings import ValueBasedSettings as ValueBasedSettings
    from marl.core.errors import RunError as RunError
    from marl.core.errors import UserError as UserError
    from marl.core.spaces import Entities as Entities
    from marl.core.spaces import Group as Group
    from marl.deploy.actor import load_policy as load_policy
    from marl.deploy.pilot import Pilot as Pilot
    from marl.envs.adapters.parallel import parallel_env as parallel_env
    from marl.envs.contract import Environment as Environment
    from marl.envs.settings import EnvSettings as EnvSettings
    from marl.evaluation.score import evaluate as evaluate
    from marl.training.callbacks import Callback as Callback
    from marl.training.launch import resume as resume
    from marl.training.launch import train as train

# On Linux, onnxruntime reports its use to its makers unless this is set before it loads. Torch's
# exporter may load it as well as a Pilot, so it is set here, before either.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_MODULES = {
    "train": "marl.training.launch",
    "resume": "marl.training.launch",
    "Callback": "marl.training.callbacks",
    "evaluate": "marl.evaluation.score",
    "load_policy": "marl.deploy.actor",
    "parallel_env": "marl.envs.adapters.parallel",
    "Pilot": "marl.deploy.pilot",
    "UserError": "marl.core.errors",
    "RunError": "marl.core.errors",
    # What your own environment or algorithm builds on.
    "Environment": "marl.envs.contract",
    "EnvSettings": "marl.envs.settings",
    "Group": "marl.core.spaces",
    "Entities": "marl.core.spaces",
    "OffPolicyAlgorithm": "marl.algorithms.off_policy.algorithm",
    "OffPolicySettings": "marl.algorithms.off_policy.settings",
    "OnPolicyAlgorithm": "marl.algorithms.on_policy.algorithm",
    "OnPolicySettings": "marl.algorithms.on_policy.settings",
    "ValueBasedAlgorithm": "marl.algorithms.value_based.algorithm",
    "ValueBasedSettings": "marl.algorithms.value_based.settings",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'marl' has no attribute '{name}'")
    return getattr(importlib.import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
