"""`odexp ui` serves both dashboards."""

import argparse
import os
import time


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"{text} is not a port from 0 to 65535")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--mlflow-port", type=_port, default=5000, help="a free one is used if it is taken")
    parser.add_argument("--optuna-port", type=_port, default=8080, help="likewise")
    parser.add_argument("--storage", help="an Optuna storage URL (default: $ODEXP_OPTUNA_STORAGE, or mlruns/optuna.db)")


def run(args: argparse.Namespace) -> int:
    from odexp.core.errors import OdexpError
    from odexp.runs.stores.servers import free_port, mlflow_ui, optuna_ui
    from odexp.runs.stores.workspace import Workspace

    workspace, storage = Workspace(), args.storage or os.environ.get("ODEXP_OPTUNA_STORAGE")
    port = free_port(args.mlflow_port)
    try:
        with (
            mlflow_ui(workspace, port) as (runs, alive),
            optuna_ui(workspace, storage, free_port(args.optuna_port), runs) as trials,
        ):
            print(f"MLflow: {runs}\nOptuna: {trials}")
            if args.mlflow_port not in (0, port) and f":{port}/" in runs:
                print(f"Port {args.mlflow_port} is taken. Run `odexp report` again for links to port {port}.")
            print("Ctrl-C stops both.", flush=True)
            while alive():
                time.sleep(0.5)
    except KeyboardInterrupt:
        return 0
    raise OdexpError("The MLflow UI stopped by itself")
