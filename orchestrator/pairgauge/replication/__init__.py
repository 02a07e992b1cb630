"""Whether a result would come out the same with other raters: reliability, and groups."""
