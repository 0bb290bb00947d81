"""Tables, networks and other files for external programs."""
