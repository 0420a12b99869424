"""Prints where this Python keeps its files and which packages it has. Runs unconfined."""

import sys

sys.path[:] = [p for p in sys.path if p]  # nothing is imported from the working folder

import json  # noqa: E402
import os  # noqa: E402
import site  # noqa: E402

# Not all of sys.path: an editable install puts a project's folder there, secrets included.
user_site = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
sites = [p for p in user_site + site.getsitepackages() if os.path.isdir(p)]
libraries = [os.path.join(p, lib) for p in (sys.prefix, sys.base_prefix) for lib in ("lib", "lib64")]
packages = {}
added = [p for p in sys.path if p.startswith(os.path.join(sys.prefix, "lib", "")) and os.path.isdir(p)]
for folder in reversed(sites + added):
    for entry in os.listdir(folder):
        stem, extension = os.path.splitext(entry)
        if extension in (".dist-info", ".egg-info") and "-" in stem:
            name, version = stem.split("-")[:2]
            packages[name.lower()] = version

print()  # the host reads the last line: a .pth file may have printed
json.dump(
    {
        "executable": sys.executable,
        "version": sys.version_info[:3],
        "prefix": sys.prefix,
        "sites": sites,
        "libraries": [os.path.dirname(os.__file__), *libraries],
        "packages": packages,
        # Installing or removing a package changes one of these, or makes it.
        "watched": [site.getusersitepackages(), *site.getsitepackages(), *added],
    },
    sys.stdout,
)
