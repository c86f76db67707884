"""A run's configuration: read from YAML, validated, and resolved so that every stream stands alone."""

from hpcmc.ensemble.config.loading import ConfigSource, load_config
from hpcmc.ensemble.config.schema import RunConfig, StreamConfig

__all__ = ["ConfigSource", "RunConfig", "StreamConfig", "load_config"]
