"""The one-line language that turns a page into items. docs/reference/wrapper-language.md has its grammar."""

from revoir.consistency.wrappers.items import PageItem, text_blocks
from revoir.consistency.wrappers.parser import Wrapper, WrapperSyntaxError, parse_wrapper, quoted

__all__ = ["PageItem", "Wrapper", "WrapperSyntaxError", "parse_wrapper", "quoted", "text_blocks"]
