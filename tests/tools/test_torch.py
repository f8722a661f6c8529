"""The cache of torch.compile."""

from finding import program
from python_case import PythonToolCase
from tool_case import OrderedCuts


class TorchCompile(PythonToolCase, OrderedCuts):
    folder = ".cache/torchinductor"
    program = "use_torch.py"
    modules = ("torch",)

    def settings(self) -> dict[str, str]:
        # Without vector instructions there are no probes to compile, which take most of the time.
        return {"CXX": program("g++"), "TORCHINDUCTOR_COMPILE_THREADS": "1",
                "ATEN_CPU_CAPABILITY": "default", "TORCHINDUCTOR_VEC_ISA_OK": "0",
                "OMP_NUM_THREADS": "1"}
