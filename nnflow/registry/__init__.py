"""From a stage's name to its class, and to a fingerprint of the code behind it."""
