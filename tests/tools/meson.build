# The tools that Debian has; docs/tools.md says how to run them all.
run_tools = find_program('run.py')
foreach tool : ['Pip', 'Cargo', 'Npm', 'Ccache', 'Go', 'Diskcache']
  test(
    'tool-' + tool.to_lower(),
    run_tools,
    args: tool,
    env: support_env,
    suite: 'unsanitized',
    timeout: 600,
  )
endforeach
