import sys

from priorscope.cli import main

sys.exit(main())
