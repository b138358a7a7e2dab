"""The `hls` engine: an hls4ml project with a streaming top."""
