"""Why a tracker's cores are brought up to date, if they are.

A glance shows provisional ids. A preview shows what a close would, and like a glance it leaves no trace.
"""

UNSETTLED, GLANCE, PREVIEW, CLOSE = range(4)
