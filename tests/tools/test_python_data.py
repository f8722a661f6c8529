"""Python libraries that cache results, compiled functions and downloads."""

from pathlib import Path

from archives import assets, payload, tar_gz
from python_case import PythonToolCase
from tool_case import SmallCache


class Joblib(PythonToolCase, SmallCache):
    folder = ".cache/joblib"
    program = "use_joblib.py"
    modules = ("joblib",)


class Numba(PythonToolCase, SmallCache):
    folder = ".cache/numba"
    program = "use_numba.py"
    modules = ("numba",)

    def work(self, cache: Path, unit: int, **more: object) -> bool:
        source = f"def scale(x):\n    return x * {unit + 2}\n"
        project = self.lasting(f"project{unit}", {"functions.py": source.encode()})
        return super().work(cache, unit, project=project)


class Pooch(PythonToolCase, SmallCache):
    folder = ".cache/pooch"
    program = "use_pooch.py"
    modules = ("pooch",)

    def work(self, cache: Path, unit: int, **more: object) -> bool:
        url = self.server.publish(f"/{unit}.tar.gz", tar_gz(assets(unit)))
        super().work(cache, unit, url=url, target=(out := self.fresh("out")))
        self.assert_holds(out, assets(unit))
        return not self.server.served(".tar.gz")


class Fsspec(PythonToolCase, SmallCache):
    folder = ".cache/fsspec"
    program = "use_fsspec.py"
    modules = ("fsspec", "aiohttp")

    def work(self, cache: Path, unit: int, **more: object) -> bool:
        url = self.server.publish(f"/{unit}.bin", payload(unit))
        super().work(cache, unit, url=url, target=(out := self.fresh("out")) / "file")
        self.assert_holds(out, {"file": payload(unit)})
        return not self.server.served(".bin")


class HuggingFaceDatasets(PythonToolCase):
    """Each use maps the data set anew, which adds a file to its folder."""

    folder = ".cache/huggingface/datasets"
    program = "use_datasets.py"
    modules = ("datasets",)

    def settings(self) -> dict[str, str]:
        return {"HF_ENDPOINT": self.server.url, "HF_HUB_OFFLINE": "1",
                "HF_HUB_DISABLE_TELEMETRY": "1", "HF_UPDATE_DOWNLOAD_COUNTS": "0"}

    def work(self, cache: Path, unit: int, **more: object) -> bool:
        rows = "".join(f"{unit * 1000 + row}\n" for row in range(100))
        source = self.lasting(f"source{unit}", {f"{split}.csv": f"number\n{rows}".encode()
                                                for split in ("train", "test")})
        return super().work(cache, unit, source=source)
