"""A callback that logs to MLflow, and keeps its run through a resume.

PYTHONPATH=examples marl train tracking callbacks=to_mlflow:Mlflow
"""

import mlflow

import marl


class Mlflow(marl.Callback):
    run_id = None

    def on_start(self, training):
        self.run_id = mlflow.start_run(self.run_id, run_name=training.path.name).info.run_id
        mlflow.log_dict(training.config, "config.yaml")

    def on_log(self, training, row):
        mlflow.log_metrics(row, step=training.step)

    def on_end(self, training):
        mlflow.end_run()

    def state(self):
        return {"run_id": self.run_id}

    def load_state(self, state):
        self.run_id = state["run_id"]
