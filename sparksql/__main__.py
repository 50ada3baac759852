import sys

from sparksql.cli.main import main

sys.exit(main())
