"""The rating page, which HITs, the panel and Prolific all show."""
