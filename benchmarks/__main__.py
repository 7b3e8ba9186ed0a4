"""Run benchmarks by name, or all of them. Each prints Markdown tables."""

import argparse
import importlib
import pkgutil

from . import suites
from .harness import describe_machine

available = [module.name for module in pkgutil.iter_modules(suites.__path__)]
parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(available))
names = parser.parse_args().names or available
if unknown := set(names) - set(available):
    parser.error(f"no benchmark {', '.join(sorted(unknown))}; there are {', '.join(available)}")

print(describe_machine())
for name in names:
    suite = importlib.import_module(f"{suites.__name__}.{name}")
    print(f"\n## {name}\n\n{suite.__doc__}\n", flush=True)
    suite.main()
