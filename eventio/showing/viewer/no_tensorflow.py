"""Sparing the command TensorFlow, which TensorBoard would take seconds to load."""

import sys
import types

NO_TENSORFLOW = "tensorboard.compat.notf"  # while this module exists, TensorBoard uses a stub


def do_without_tensorflow() -> None:
    """Keep TensorBoard from loading TensorFlow. `tf.summary` fails in this process from then on."""
    if "tensorflow" not in sys.modules:
        sys.modules.setdefault(NO_TENSORFLOW, types.ModuleType("notf"))
