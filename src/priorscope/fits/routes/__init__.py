"""From a change of prior to draws under it, or to the reason why there are none."""
