"""From a step graph to hardware sources."""
