"""The callback `wandb`, which copies a run's config and metrics to Weights & Biases."""

from typing import Any

from marl.core.errors import import_extra
from marl.training.callbacks import Callback, Training


class WeightsAndBiases(Callback):
    def __init__(self, **options: Any) -> None:
        """`options` go to `wandb.init`, such as `project`, `entity`, `tags` and `mode`."""
        self.wandb = import_extra("wandb", "wandb")
        self.options = options
        self.ids: dict[str, str] = {}  # by folder, so that a sibling run gets a page of its own

    def on_start(self, training: Training) -> None:
        folder = training.path.resolve().name
        usual = {
            "project": training.config["name"],
            "name": folder,
            "dir": training.path,
            "config": training.config,
            "id": self.ids.get(folder),
            "resume": "allow",
        }
        self.run = self.wandb.init(**usual | self.options)
        self.ids = {folder: self.run.id}

    def on_log(self, training: Training, row: dict[str, float]) -> None:
        self.run.log({name: row[name] for name in row if name != "step"}, step=training.step)

    def on_end(self, training: Training) -> None:
        self.run.finish()

    def state(self) -> dict[str, Any]:
        return {"ids": self.ids}

    def load_state(self, state: dict[str, Any]) -> None:
        self.ids = state["ids"]
