"""The Hugging Face hub's cache of models."""

import hashlib
import json
from pathlib import Path

from archives import Files, payload
from python_case import PythonToolCase
from tool_case import OrderedCuts


class HuggingFace(PythonToolCase, OrderedCuts):
    folder = ".cache/huggingface/hub"
    program = "use_huggingface.py"
    modules = ("huggingface_hub",)
    shared_blobs = False

    def settings(self) -> dict[str, str]:
        switches = ("TELEMETRY", "UPDATE_CHECK", "XET", "IMPLICIT_TOKEN", "PROGRESS_BARS")
        return {"HF_ENDPOINT": self.server.url} | {f"HF_HUB_DISABLE_{s}": "1" for s in switches}

    def test_is_right_when_values_leave_before_their_markers(self) -> None:
        self.check_cuts_of_the_reversed_line()

    def publish(self, model: str, files: Files) -> None:
        commit = hashlib.sha1(model.encode()).hexdigest()
        info = {"id": model, "sha": commit, "siblings": [{"rfilename": name} for name in files]}
        tree = [{"type": "file", "path": name, "size": len(content),
                 "oid": hashlib.sha256(content).hexdigest()} for name, content in files.items()]
        for revision in ("main", commit):
            for view, answer in (("revision", info), ("tree", tree)):
                self.server.publish(f"/api/models/{model}/{view}/{revision}",
                                    json.dumps(answer).encode(), "application/json")
            for name, content in files.items():
                self.server.publish(f"/{model}/resolve/{revision}/{name}", content,
                                    headers={"X-Repo-Commit": commit})
        self.server.publish(f"/api/models/{model}", json.dumps(info).encode(), "application/json")

    def work(self, cache: Path, unit: int, **more: object) -> bool:
        files = {name: payload((name, unit)) for name in ("config.json", "a.bin", "parts/b.bin")}
        self.publish(f"team/model{unit}", files)
        target = self.fresh("model")
        hit = super().work(cache, unit, target=target, shared=self.shared_blobs)
        self.assert_holds(target, files)
        return hit


class HuggingFaceSharedBlobs(HuggingFace):
    shared_blobs = True
