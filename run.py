"""python run.py generator=muffin model=dag"""

import sys

try:
    from graphcov.experiments.commands.cli import main
except ModuleNotFoundError as error:
    print(f"error: {error}. Run `make setup`, then `. .venv/bin/activate`.", file=sys.stderr)
    sys.exit(2)

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
