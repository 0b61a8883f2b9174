import sys

from ttconform.cli import main

sys.exit(main())
