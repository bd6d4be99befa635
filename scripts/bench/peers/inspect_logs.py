"""Count the samples in Inspect logs with Inspect's own loader. Usage: inspect_logs.py FOLDER"""

import sys

from inspect_ai.analysis import samples_df

print(len(samples_df(sys.argv[1], quiet=True)))
