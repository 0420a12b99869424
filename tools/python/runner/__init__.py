"""The Python side of run_python_code. The Go package embeds it."""
