"""`python -m MaterialDecompositionLib`, for a Python that has the package but not its command."""

import sys

from .cli.main import main

sys.exit(main())
