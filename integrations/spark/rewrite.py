"""Entry point for spark-submit: rewrite.py SRC... --to TABLE [the flags of orcsmith rewrite]."""

import sys

from orcsmith_spark.driver import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
