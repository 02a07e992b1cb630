"""Features made from the items themselves: their colours, text or pictures."""
