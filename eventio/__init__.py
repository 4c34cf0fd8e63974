"""Write and read TensorBoard event files, without TensorFlow.

`__init__.pyi` lists the public names. Each is loaded on first use, so that importing the package
costs almost nothing.
"""

import concurrent.futures.thread  # noqa: F401  (cannot be imported once the main thread has ended)

import lazy_loader

from eventio import exits, migrations

exits.install()
migrations.install()

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
