"""The TensorBoard plugin. An import error here would stop TensorBoard, so this module imports nothing of ours."""

from tensorboard.plugins import base_plugin


class Loader(base_plugin.TBLoader):  # type: ignore[misc]
    def load(self, context: base_plugin.TBContext) -> base_plugin.TBPlugin:
        """Imports and makes the plugin. If that fails, TensorBoard logs it and goes on without the tab."""
        from .routes import Plugin

        return Plugin(context)
