"""Plan jaw surgery and predict the face. Millimetres, in the scan's own LPS frame."""

import lazy_loader

# The names in __init__.pyi are imported on first use: torch alone takes longer to load than the window does to appear.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
