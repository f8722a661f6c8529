"""The Hugging Face hub's cache of models."""

import hashlib
import json
import os
from pathlib import Path

from archives import Files, payload
from mount import Mount
from python_case import PythonToolCase
from tool_case import KnownValues, OrderedCuts


class HuggingFace(PythonToolCase, OrderedCuts, KnownValues):
    folder = ".cache/huggingface/hub"
    values = "models--*"
    program = "use_huggingface.py"
    modules = ("huggingface_hub",)
    shared_blobs = False

    def settings(self) -> dict[str, str]:
        switches = ("TELEMETRY", "UPDATE_CHECK", "XET", "IMPLICIT_TOKEN", "PROGRESS_BARS")
        return {"HF_ENDPOINT": self.server.url} | {f"HF_HUB_DISABLE_{s}": "1" for s in switches}

    def test_is_right_when_values_leave_before_their_markers(self) -> None:
        self.check_cuts_of_the_reversed_line()

    def test_two_users_share_one_cache_through_a_default_acl(self) -> None:
        if os.geteuid() != 0:
            self.skipTest("only root can become other users")
        first, second, group = 65531, 65532, 65530
        mount = Mount(self.scratch / "volume", self.scratch / "store",
                      ["--xattr", "-o", "allow_other"])
        self.addCleanup(mount.unmount)
        hub = mount.root / "hub"
        self.call("chmod", "755", self.scratch, mount.root)
        self.call("install", "-d", "-g", group, "-m", "2775", hub)
        self.call("setfacl", "-d", "-m", "g::rwx", hub)
        self.assertFalse(self.work(hub, 0, user=first, group=group))
        self.assertTrue(self.work(hub, 0, user=second, group=group))
        # The first user's lock files stay, and the second needs them to fetch the model again.
        self.call("rm", "-r", hub / "models--team--model0")
        self.assertFalse(self.work(hub, 0, user=second, group=group))
        self.assertFalse(self.work(hub, 1, user=second, group=group))
        self.assertTrue(self.work(hub, 1, user=first, group=group))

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
        target.chmod(0o777)
        hit = super().work(cache, unit, target=target, shared=self.shared_blobs)
        self.assert_holds(target / "copy", files)
        return hit


class HuggingFaceSharedBlobs(HuggingFace):
    shared_blobs = True
