"""Prints each tag's count and maximum, as HdrHistogram's Python port reads them."""

import json
import sys

from hdrh.histogram import HdrHistogram
from hdrh.log import HistogramLogReader

reader = HistogramLogReader(sys.argv[1], HdrHistogram(1, 3600 * 10**9, 3))
found = {}
while histogram := reader.get_next_interval_histogram():
    found[histogram.get_tag()] = {"count": histogram.get_total_count(), "max": histogram.get_max_value()}
print(json.dumps(found))
