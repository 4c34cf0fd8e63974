"""TensorBoard's web application, put together around our providers."""

from __future__ import annotations

import argparse
import mimetypes
import sys
from typing import Any

from tensorboard import assets
from tensorboard.backend.application import TensorBoardWSGIApp
from tensorboard.plugins.audio.audio_plugin import AudioPlugin
from tensorboard.plugins.base_plugin import TBLoader
from tensorboard.plugins.core.core_plugin import CorePluginLoader
from tensorboard.plugins.custom_scalar.custom_scalars_plugin import CustomScalarsPlugin
from tensorboard.plugins.distribution.distributions_plugin import DistributionsPlugin
from tensorboard.plugins.graph.graphs_plugin import GraphsPlugin
from tensorboard.plugins.histogram.histograms_plugin import HistogramsPlugin
from tensorboard.plugins.image.images_plugin import ImagesPlugin
from tensorboard.plugins.mesh.mesh_plugin import MeshPlugin
from tensorboard.plugins.metrics.metrics_plugin import MetricsPlugin
from tensorboard.plugins.pr_curve.pr_curves_plugin import PrCurvesPlugin
from tensorboard.plugins.scalar.scalars_plugin import ScalarsPlugin

from eventio.showing.viewer.hparams_plugin import HParamsPlugin
from eventio.showing.viewer.live_logs import LiveLogs
from eventio.showing.viewer.projector import ProjectorPlugin
from eventio.showing.viewer.provider import Provider
from eventio.showing.viewer.texts import TextPlugin

# The browser is sent all of these at once, for each tag.
_SAMPLES = {"pr_curves": 1000, "mesh": 100}


class _WithLogs(TBLoader):
    def __init__(self, plugin: Any, logs: LiveLogs) -> None:
        self._plugin, self._logs = plugin, logs

    def load(self, context: Any) -> Any:
        return self._plugin(context, self._logs)


def application(logs: LiveLogs, points: int) -> Any:
    """Return TensorBoard's application, with its own plugins only.

    Those of third parties read files themselves, and some import TensorFlow.
    """
    core, parser = CorePluginLoader(), argparse.ArgumentParser()
    core.define_flags(parser)
    flags = parser.parse_args([])
    flags.samples_per_plugin = _SAMPLES | {"scalars": points or sys.maxsize}
    plugins = [
        *(core, MetricsPlugin, ScalarsPlugin, CustomScalarsPlugin, ImagesPlugin, AudioPlugin),
        *(GraphsPlugin, DistributionsPlugin, HistogramsPlugin),
        *(_WithLogs(TextPlugin, logs), PrCurvesPlugin),
        *(_WithLogs(HParamsPlugin, logs), MeshPlugin, _WithLogs(ProjectorPlugin, logs)),
    ]
    mimetypes.add_type("text/javascript", ".js")  # Windows may have registered it as plain text
    web_files = assets.get_default_assets_zip_provider()
    return TensorBoardWSGIApp(flags, plugins, Provider(logs), web_files)
