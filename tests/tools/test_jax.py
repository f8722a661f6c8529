"""JAX's persistent compilation cache."""

from python_case import PythonToolCase
from tool_case import FlatCache, OrderedCuts


class Jax(PythonToolCase, OrderedCuts, FlatCache):
    folder = ".cache/jax"
    program = "use_jax.py"
    modules = ("jax", "filelock")
    own_limit = "-1"

    def settings(self) -> dict[str, str]:
        return {
            "JAX_PLATFORMS": "cpu",
            "TPU_SKIP_MDS_QUERY": "1",
            "JAX_COMPILATION_CACHE_MAX_SIZE": self.own_limit,
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
            "JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES": "-1",
            # Otherwise a damaged cache is only a warning.
            "JAX_RAISE_PERSISTENT_CACHE_ERRORS": "true",
        }

    def test_two_processes_compile_the_same_functions_at_once(self) -> None:
        mount = self.mount()
        for unit in range(6):
            call = {"cache": mount.root, "unit": unit}
            self.assertLessEqual(set(self.processes(call, call)), {"hit", "miss"})
            self.assertEqual(self.processes(call, call), ["hit", "hit"])

    def test_function_is_cached_again_after_its_writer_was_killed(self) -> None:
        mount = self.mount()
        call = {"cache": mount.root, "unit": 0, "die_at_byte": 500}
        self.assertEqual(self.processes(call), ["SIGXFSZ"])
        self.assertEqual([self.work(mount.root, 0) for _ in range(2)], [False, True])


class JaxWithItsOwnLimit(Jax):
    own_limit = str(1 << 30)
