"""An author's code in a child process, where nothing it does can cost the caller its answer."""
