"""The search for rings: groups that shared values, edges or transfers link improbably."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
