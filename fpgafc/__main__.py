import sys

from fpgafc.cli.main import main

sys.exit(main())
