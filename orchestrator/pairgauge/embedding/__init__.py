"""Features made from the items themselves: their colours, text or pictures."""

from typing import Literal

Content = Literal["image", "color", "text"]
