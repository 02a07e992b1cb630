"""Your own panel: the rating page behind a link, with pay that you hand over yourself."""
