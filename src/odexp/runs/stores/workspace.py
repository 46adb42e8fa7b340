"""Name what odexp keeps in the working folder, and lock it so that several commands can share it."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import BaseFileLock, FileLock

MLFLOW_PORT = 5000


def sqlite_url(path: Path) -> str:
    return "sqlite:///" + path.as_posix().replace("%", "%25").replace("?", "%3F")


@dataclass(frozen=True)
class Workspace:
    root: Path = field(default_factory=Path.cwd)

    @property
    def mlflow_db(self) -> Path:
        return self.root / "mlflow.db"

    @property
    def mlruns(self) -> Path:
        return self.root / "mlruns"

    @property
    def optuna_db(self) -> Path:
        return self.mlruns / "optuna.db"

    @property
    def trial_figures(self) -> Path:
        return self.mlruns / "optuna-artifacts"

    @property
    def cache(self) -> Path:
        return self.mlruns / "cache"

    def folder(self, name: str) -> Path:
        (self.mlruns / name).mkdir(parents=True, exist_ok=True)
        return self.mlruns / name

    def lock(self, name: str) -> BaseFileLock:
        """Return a lock that the system releases when its holder dies, however that happens."""
        return FileLock(self.folder("locks") / f"{name}.lock")

    def create_once(self, path: Path, create: Callable[[Path], object]) -> None:
        """Have `create` write a file under another name first, so that a kill or a rival never leaves half of it."""
        if path.exists():  # Reading a store must not need the right to take a lock.
            return
        with self.lock("create"):
            if not path.exists():
                for leftover in self.folder("locks").glob("partial-*"):
                    leftover.unlink()
                partial = self.folder("locks") / f"partial-{uuid.uuid4().hex}"
                create(partial)
                partial.replace(path)

    def identity(self, *, create: bool) -> str:
        """Return the id that tells this folder's runs from a colleague's on a shared server. It moves with it."""
        path = self.mlruns / "id"
        if create:
            self.create_once(path, lambda partial: partial.write_text(uuid.uuid4().hex))
        return path.read_text() if path.exists() else ""

    def mlflow_port(self) -> int:
        """Return the port that `odexp ui` last served MLflow on, for links to runs."""
        path = self.mlruns / "mlflow-port"
        return int(path.read_text() or MLFLOW_PORT) if path.exists() else MLFLOW_PORT

    def remember_mlflow_port(self, port: int) -> None:
        with suppress(OSError):  # The folder may be read-only.
            (self.mlruns / "mlflow-port").write_text(str(port))
