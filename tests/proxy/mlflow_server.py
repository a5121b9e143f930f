"""Saves a small model, and serves it with MLflow's scoring server on an inherited socket."""

import socket
import sys

import mlflow.pyfunc
import uvicorn
from mlflow.models import ModelSignature
from mlflow.pyfunc import scoring_server
from mlflow.types import ColSpec, Schema


class Echo(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input):
        return [{"seen": text, "score": float("nan")} for text in model_input["text"]]


if __name__ == "__main__":
    folder, descriptor = sys.argv[1:]
    signature = ModelSignature(Schema([ColSpec("string", "text")]))
    mlflow.pyfunc.save_model(folder, python_model=Echo(), signature=signature, pip_requirements=[])
    app = scoring_server.init(mlflow.pyfunc.load_model(folder))
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([socket.socket(fileno=int(descriptor))])
