# The tools that are quick to install and to run; `scripts/test --all-tools` runs all. Each test
# takes several, so that one tool runs while the others wait for time to pass.
run_tools = find_program('run.py')
foreach name, tools : {
  'build': ['Cargo', 'CargoTarget', 'Ccache', 'CMake', 'Go', 'Sccache', 'Zig'],
  'packages': ['Apt', 'Bun', 'Deno', 'Micromamba', 'MicromambaEnvironments', 'Npm'],
  'running': ['RunningNode', 'RunningPython', 'RunningUvx'],
  'python': ['Diskcache', 'HuggingFace', 'Joblib', 'Pip', 'Uv', 'Virtualenv'],
  'scripts': ['GitClone', 'GitMirror', 'Mypy', 'PreCommit', 'Ruff', 'Tar', 'Toolchain', 'Venv'],
}
  test(
    'tools-' + name,
    run_tools,
    args: tools,
    env: support_env,
    suite: 'unsanitized',
    timeout: 600,
  )
endforeach
