"""Our own server for the MTurk protocol, with simulated raters and a site for people."""
