"""An estimate, its analyses, the report and the result files."""
