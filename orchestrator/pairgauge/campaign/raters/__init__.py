"""How a campaign screens, describes, selects and excludes its raters."""
